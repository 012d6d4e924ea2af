"""Port a text or a tree, as many tests do."""

from tf_optzoo_migration import migrate_source
from tf_optzoo_migration.cli import main

IMPORT = "import tensorflow as tf\n"
OLD = "import tensorflow as tf\nif a:\n    b = tf.mul(a, a)  # é\n"
NEW = OLD.replace("mul", "multiply")
_GRAPH_PROGRAM = (
    "import keras\nimport numpy as np\nimport tensorflow as tf\ntf.Session(np.ones(1))\n"
)


def write(path, text=OLD):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def tree(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def run(*arguments):
    return main([str(argument) for argument in arguments])


def port_twice(text, **options):
    once = migrate_source(text, **options).text
    assert migrate_source(once, **options).text == once
    return once


def port_with_findings(code, version="0.12"):
    result = migrate_source(_GRAPH_PROGRAM + code + "\n", source_version=version)
    assert migrate_source(result.text, source_version=version).text == result.text
    return result.text, {(finding.level, finding.code) for finding in result.findings}


def result_of(text, **options):
    ported, names = migrate_source(text, **options).text, {}
    assert migrate_source(ported).text == ported
    exec(ported, names)
    return names["result"]
