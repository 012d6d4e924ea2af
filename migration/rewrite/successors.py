"""Where an old name is today, under one file's plan."""

import re
from collections.abc import Iterable

from ..analysis.pins import KERAS_3
from ..analysis.survey import Survey
from ..catalog import api, keras, libraries
from ..catalog.api import COMPAT, V0, V2, Versions
from ..planning.project import Plan

ADDONS = "tf_optzoo.addons"
_KEPT_ADDONS = ("tfa.optimizers", "tfa.callbacks.AverageModelCheckpoint", "tfa.register_all")
_PLAIN_OPTIMIZER = re.compile(r"keras\.optimizers\.(\w+)")


class Successors:
    def __init__(self, plan: Plan, survey: Survey, used_names: Iterable[str]) -> None:
        self._plan = plan
        # A file that chooses its own Keras is taken at its word.
        self._keeps_its_keras = survey.selects_keras and not plan.uses_legacy_keras
        addons = [name for name in used_names if api.is_within(name, "tfa")]
        self._can_drop_addons = all(name == "tfa" or self._in_addons(name) for name in addons)

    def of(self, name: str, versions: Versions, native: bool) -> str | None:
        """Return today's canonical name for an old one, or None if it has no successor."""
        if not api.is_framework(name):
            return libraries.successor(name)
        if api.is_within(name, "tfa"):
            return ADDONS if name == "tfa" and self._can_drop_addons else self._in_addons(name)
        is_explicit = api.is_within(name, COMPAT)
        if api.is_within(name, "tf.optimizers") and self.uses_keras3_for(name):
            return name.replace(".legacy", "").replace(".experimental", "")
        is_optimizer = re.fullmatch(r"tf\.optimizers\.[A-Z]\w+", name)
        if is_optimizer and self._plan.uses_legacy_keras and self._plan.has_early_optimizers:
            name = "tf.keras" + name.removeprefix("tf")
        if plain := keras.plain_name(name):
            return self._in_keras(name, plain, versions, native and not is_explicit)
        if (is_explicit or (native and V2 in versions)) and api.exists_today(name):
            return name
        public = api.public_name(api.without_compat(name))
        symbol = api.symbol_of(public)
        is_v0 = self._plan.versions == {V0} and V0 in versions
        successor = api.table("renames")["only_0.12"].get(symbol) if is_v0 else None
        if successor := successor or api.destination(symbol, native and not is_explicit):
            successor += public.removeprefix(symbol)
            return (
                None if api.is_lost(public, successor) and "inline" not in successor else successor
            )
        return name if api.is_within(name, *api.PRIVATE) and api.exists_today(name) else None

    def uses_keras3_for(self, name: str) -> bool:
        is_keras = bool(keras.plain_name(name)) or api.is_within(name, "tf.optimizers")
        return is_keras and not self._plan.uses_legacy_keras and not self._keeps_its_keras

    def _in_addons(self, name: str) -> str | None:
        if api.is_within(name, *_KEPT_ADDONS) or name == "tfa.callbacks":
            return ADDONS + name.removeprefix("tfa")
        successor = api.table("renames")["addons"].get(name)
        plain = keras.plain_name(successor or "")
        is_missing = plain and self._plan.uses_legacy_keras and not keras.has(plain, "2")
        return None if is_missing else successor

    def _in_keras(self, name: str, plain: str, versions: Versions, native: bool) -> str | None:
        is_bundled = plain != name
        is_private = api.is_within(name, "tf.python", "tf.compat.v2") and V2 in versions
        if self._keeps_its_keras or (is_private and self._runs_as_it_is(name)):
            return name
        root = "tf." if native and not api.is_within(name, COMPAT) else COMPAT + "."
        if not self._plan.uses_legacy_keras:
            if plain == keras.SHARPNESS_AWARE:
                return "tf_optzoo.SharpnessAwareMinimization"
            successor = keras.in_keras3(plain, is_bundled) or keras.in_keras2(plain)
            if successor and keras.in_keras3(successor, is_bundled):
                return root * is_bundled + successor
            return name if api.is_within(name, COMPAT) and successor else None
        if function := api.table("renames")["keras1_functions"].get(plain):
            return function
        if not (successor := keras.in_keras2(plain)):
            return None
        # The optimizers that tf_keras has by default ignore `lr`, and cannot run in a graph.
        legacy = _PLAIN_OPTIMIZER.sub(r"keras.optimizers.legacy.\1", successor)
        is_early = (self._plan.keras_release or KERAS_3) < (2, 11)
        is_original = not is_bundled or (native and (is_early or V2 not in versions))
        if (is_original or successor.endswith(".Optimizer")) and keras.has(legacy, "2"):
            successor = legacy
        if successor.startswith("keras.src"):
            return "tf_" + successor
        if not keras.has(successor, "2"):
            return f"{COMPAT}.{successor}"
        return root + successor if is_bundled else "tf_" + successor

    def _runs_as_it_is(self, name: str) -> bool:
        # Its backend has settings of its own, which the model's Keras would not see.
        is_backend = ".keras.backend" in name and keras.in_keras2(keras.plain_name(name) or "")
        must_move = self._plan.uses_legacy_keras and (keras.is_model_part(name) or is_backend)
        return api.exists_today(name) and not must_move
