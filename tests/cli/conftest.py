import pytest

from pytest_goldenhash._cli import main


@pytest.fixture
def cli(project, capsys, monkeypatch):
    """Run the command in the throwaway project; gives its exit status and all that it printed."""
    monkeypatch.chdir(project.path)
    monkeypatch.syspath_prepend(project.path)
    monkeypatch.setattr("sys.dont_write_bytecode", False)  # A scan sets it for good.

    def run(*words):
        capsys.readouterr()
        status = main([str(word) for word in words])
        return status, "".join(capsys.readouterr())

    return run
