import pytest


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GLANDWISE_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture
def here(tmp_path, monkeypatch):
    """Work in an empty folder."""
    folder = tmp_path / "study"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run a command as a user would: gives the exit code, standard output and standard error."""
    from glandwise.cli.app import main

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["glandwise", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code or 0, *capsys.readouterr()

    return run
