import functools
import hashlib
import http.server
import threading

import pytest

from ecobayes.tables.sources import download

CONTENT = b"station,year\n1,1957\n"
SHA256 = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A loopback server, the address of its one file, and an empty cache."""
    monkeypatch.delenv("ECOBAYES_DATA", raising=False)
    monkeypatch.setenv("ECOBAYES_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "records.csv").write_bytes(CONTENT)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running, f"http://127.0.0.1:{running.server_port}/records.csv"
        running.shutdown()


def test_a_file_is_downloaded_once(server, tmp_path):
    assert download(server[1], SHA256).read_bytes() == CONTENT
    (tmp_path / "records.csv").unlink()
    assert download(server[1], SHA256).read_bytes() == CONTENT


def test_a_changed_file_is_not_kept(server, tmp_path):
    (tmp_path / "records.csv").write_bytes(b"other")
    with pytest.raises(OSError, match="Could not download"):
        download(server[1], SHA256)
    assert not list((tmp_path / "cache" / "data").iterdir())


def test_the_users_folder_comes_first_and_is_checked(server, tmp_path, monkeypatch):
    monkeypatch.setenv("ECOBAYES_DATA", str(tmp_path))
    assert download(server[1], SHA256) == tmp_path / "records.csv"
    with pytest.raises(OSError, match="not the published file"):
        download(server[1], "0" * 64)


def test_with_no_network_the_error_says_what_to_put_where(server):
    running, address = server
    running.shutdown()
    running.server_close()
    with pytest.raises(OSError, match=r"records\.csv.*cache.*ECOBAYES_DATA"):
        download(address, SHA256)
