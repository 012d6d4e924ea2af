import pytest
from tf_optzoo_migration.verify.script import recorder_script


@pytest.fixture(scope="session")
def recorder(tmp_path_factory):
    """The path of the script that `--recorder` prints."""
    path = tmp_path_factory.mktemp("script") / "recorder.py"
    path.write_text(recorder_script())
    return path
