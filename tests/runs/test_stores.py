"""Object stores: a real S3 server that the tests start on 127.0.0.1, and fsspec's memory:// for the other stores."""

import io
import json
import os
import signal
import subprocess
import sys
import threading

import fsspec
import numpy as np
import pytest
from helpers import COMMAND, ROOT, cli, wait_for
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import WSGIRequestHandler, make_server

import gpuqueens
from gpuqueens.cli import run
from gpuqueens.formats import streams
from gpuqueens.runs.folder.parts import Folder

DENIED = b"<Error><Code>InvalidAccessKeyId</Code><Message>The key made-up-key-id is not known</Message></Error>"


class Quiet(WSGIRequestHandler):
    def log(self, *line):
        pass


class Server:
    """moto's S3, which records its requests, and can refuse all keys or go away and come back with its objects."""

    def __init__(self):
        self._app, self.requests, self.port = DomainDispatcherApplication(create_backend_app), [], 0
        self.denies, self.before_request = False, lambda method, path: None
        self.start()

    def __call__(self, environ, start_response):
        self.requests.append(request := (environ["REQUEST_METHOD"], environ["PATH_INFO"]))
        self.before_request(*request)
        if self.denies:
            start_response("403 Forbidden", [("Content-Type", "application/xml")])
            return [DENIED]
        return self._app(environ, start_response)

    def start(self):
        self._server = make_server("127.0.0.1", self.port, self, threaded=True, request_handler=Quiet)
        self.port = self._server.port
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def downloaded_parts(self):
        return [path for method, path in self.requests if method == "GET" and "/part-" in path]


@pytest.fixture
def server(monkeypatch):
    server = Server()
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.port}")
    fsspec.get_filesystem_class("s3").clear_instance_cache()
    server.files, bucket = fsspec.filesystem("s3", use_listings_cache=False), f"b{os.urandom(6).hex()}"
    server.files.mkdir(bucket)
    server.url = f"s3://{bucket}"
    server.names = lambda prefix="": sorted(
        os.path.relpath(each, bucket) for each in server.files.find(f"{bucket}/{prefix}")
    )
    yield server
    server.stop()
    fsspec.get_filesystem_class("s3").clear_instance_cache()


@pytest.fixture(params=["s3", "memory"])
def url(request):
    return request.getfixturevalue("server").url if request.param == "s3" else f"memory://b{os.urandom(6).hex()}"


def command(capsys, *arguments):
    code = run([*map(str, arguments), "--json"])
    return code, json.loads(capsys.readouterr().out)


def boards(n, count):
    return np.concatenate(list(gpuqueens.solve_many(n, count, seed=1))).tolist()


def test_files_of_every_kind_go_there_and_back(url, capsys):
    for name in ("a.npy", "a.csv.gz", "a.txt.zst"):
        assert command(capsys, "solve", 30, "--count", 5, "--seed", 1, "-o", f"{url}/{name}")[0] == 0
        assert gpuqueens.load(f"{url}/{name}").tolist() == boards(30, 5)
    gpuqueens.save_problem(f"{url}/p.json", problem := gpuqueens.Problem(8, queens=[(0, 0)]))
    assert gpuqueens.load_problem(f"{url}/p.json") == problem
    gpuqueens.save(f"{url}/b.txt", gpuqueens.solve(problem).board)
    assert command(capsys, "verify", f"{url}/b.txt", "--problem", f"{url}/p.json")[0] == 0
    assert run(["show", f"{url}/b.txt", "-o", f"{url}/b.png"]) == 0
    assert command(capsys, "generate", 8, "--count", 3, "-o", f"{url}/p.npz", "--metrics", f"{url}/m.jsonl")[0] == 0
    assert command(capsys, "count", 6, "--list", "-o", f"{url}/all.npy")[0] == 0
    files = fsspec.url_to_fs(url, use_listings_cache=False)[0]
    assert (files.cat(f"{url}/b.png")[1:4], json.loads(files.cat(f"{url}/m.jsonl"))["puzzles"]) == (b"PNG", 3)
    assert (np.load(io.BytesIO(files.cat(f"{url}/all.npy"))).shape, len(files.find(url))) == ((4, 6), 9)
    assert command(capsys, "solve", "--problem", f"{url}/p.json", "-o", f"{url}/p.json")[0] == 2


@pytest.mark.parametrize("name", ["a.npy", "a.json.gz"])
def test_a_short_run_goes_beside_an_older_object(url, capsys, name):
    gpuqueens.save(f"{url}/{name}", [1, 3, 0, 2])
    code, report = command(capsys, "solve", 6, "--count", 9, "--distinct", "-o", f"{url}/{name}")
    assert (code, report["partial_file"]) == (3, f"{url}/{name.replace('a.', 'a.partial.', 1)}")
    assert (gpuqueens.load(f"{url}/{name}").tolist(), gpuqueens.load(report["partial_file"]).shape) == (
        [1, 3, 0, 2],
        (4, 6),
    )


def test_a_failed_upload_in_blocks_leaves_the_older_object(server, monkeypatch):
    monkeypatch.setattr(streams, "_LEAST_UPLOAD_BLOCK", 5 << 20)
    server.files.pipe(name := f"{server.url}/a.npy", b"older")
    with streams.open_output(name) as file:
        for _ in range(3):
            file.stream.write(bytes(5 << 20))
    assert (server.files.cat(name), server.names()) == (b"older", ["a.npy"])
    assert server.files.list_multipart_uploads(server.url[5:]) == []
    gpuqueens.save(name, board := gpuqueens.solve(3_000_000).board)
    assert run(["verify", name]) == 0
    assert np.array_equal(gpuqueens.load(name), board)


def test_a_folder_is_extended_and_sharded(url, capsys):
    job = ["solve", 20, "--block", "1,1", "--seed", 1, "-o", f"{url}/run/"]
    assert command(capsys, *job, "--count", 3)[0] == 0
    for shard in ("1/2", "0/2"):
        assert command(capsys, "verify", f"{url}/run")[0] == (shard == "0/2")
        assert command(capsys, *job, "--count", 7, "--shard", shard)[0] == 0
    assert gpuqueens.load(f"{url}/run").tolist() == boards(gpuqueens.Problem(20, blocked=[(0, 0)]), 7)
    assert [gpuqueens.count(15, output=f"{url}/count", shard=shard) for shard in ((1, 2), None)] == [None, 2279184]
    assert command(capsys, "verify", f"{url}/count/")[1]["count"] == 2279184


def test_resuming_downloads_only_what_has_changed(server, capsys):
    job = ["solve", 20, "--count", 4, "--seed", 1, "-o", f"{server.url}/run/"]
    first = command(capsys, *job)[1]
    server.files.rm(f"{server.url}/{server.names('run')[-1]}")
    damaged = server.names("run")[-1]
    server.files.pipe(f"{server.url}/{damaged}", bytes(128 + 80))
    code, again = command(capsys, *job)
    assert (code, again["resumed"], again["fingerprint"]) == (0, 2, first["fingerprint"])
    assert [path.split("/", 2)[2] for path in server.downloaded_parts()] == [damaged]
    assert command(capsys, "verify", f"{server.url}/run/")[1]["fingerprint"] == first["fingerprint"]


def test_a_board_in_bands_goes_on_from_those_that_are_stored(server, capsys):
    job, expected = ["solve", 600_000, "--seed", 1, "-o", f"{server.url}/run/"], gpuqueens.solve(600_000, seed=1)
    assert command(capsys, *job)[0] == 0
    server.files.rm([f"{server.url}/{name}" for name in server.names("run")[-3:]])
    for resumed in (0, 1):
        report = command(capsys, *job)[1]
        assert (report["resumed"], report["fingerprint"]) == (resumed, expected.fingerprint)
        assert len(server.downloaded_parts()) == 13
    assert np.array_equal(gpuqueens.load(f"{server.url}/run/")[0], expected.board)


def test_of_two_runs_that_extend_a_folder_the_first_wins(url):
    list(gpuqueens.solve_many(8, 2, seed=1, output=f"{url}/run/"))
    folder = Folder(f"{url}/run/")
    older = folder.manifest()
    list(gpuqueens.solve_many(8, 5, seed=1, output=f"{url}/run/"))
    folder.extend(older, slower := older | {"count": 3, "extensions": [[2, 1]]})
    folder.directory.write("manifest.json", [json.dumps(older).encode()])  # as a very slow run might
    assert folder.manifest() != slower
    assert gpuqueens.load(f"{url}/run/").tolist() == boards(8, 5)


@pytest.mark.parametrize("name", ["a.npy", "run/"])
def test_what_cannot_be_written_fails_before_the_search(server, capsys, monkeypatch, name):
    monkeypatch.setattr("gpuqueens.jobs.boards.BoardJob.stages", lambda job: pytest.fail("the search began"))
    code, report = command(capsys, "solve", 8, "-o", f"s3://absent/{name}")
    assert (code, "bucket does not exist" in report["error"]) == (2, True)
    server.denies = True
    code, report = command(capsys, "solve", 8, "-o", f"{server.url}/{name}")
    assert (code, "check the keys" in report["error"], "made-up" in str(report)) == (4, True, False)


@pytest.mark.parametrize(("scheme", "module", "extra"), [("gs", "gcsfs", "gcs"), ("az", "adlfs", "azure")])
def test_a_missing_extra_is_named(monkeypatch, scheme, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(gpuqueens.UnavailableError, match=rf"gpuqueens\[{extra}\]"):
        gpuqueens.save(f"{scheme}://bucket/a.npy", [0])


def going_away(server, after_parts, seconds):
    def leave():
        server.stop()
        if seconds:
            threading.Timer(seconds, server.start).start()

    def before_request(method, path):
        if method == "PUT" and f"/part-{after_parts:012}" in path:
            server.before_request = lambda *request: None
            leave()

    server.before_request = before_request


@pytest.mark.slow
def test_a_brief_outage_is_ridden_out(server):
    going_away(server, 2, seconds=2)
    assert gpuqueens.solve_many(20, 6, seed=1, output=f"{server.url}/run/")
    assert gpuqueens.load(f"{server.url}/run/").tolist() == boards(20, 6)


def test_a_long_outage_ends_the_run_and_keeps_its_parts(server, capsys, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    job = ["solve", 20, "--count", 6, "--seed", 1, "-o", f"{server.url}/run/"]
    going_away(server, 2, seconds=None)
    assert run([*map(str, job), "--json"]) == 4
    report = json.loads(capsys.readouterr().out)
    assert (report["count"], "Could not connect" in report["error"]) == (2, True)
    server.start()
    assert command(capsys, *job)[1]["resumed"] == 3  # the third had arrived, though its receipt had not


@pytest.mark.slow
@pytest.mark.parametrize("workers", [[], ["--workers", "2"]])
def test_a_killed_run_resumes(server, workers):
    job = ["solve", "50", "--count", "30", "--seed", "1", "-o", f"{server.url}/run/", *workers]
    with subprocess.Popen([*COMMAND, *job], cwd=ROOT, start_new_session=True) as process:
        wait_for(lambda: any("part-000000000009" in path for _, path in server.requests))
        os.killpg(process.pid, signal.SIGKILL)
    report = json.loads(cli(*job, "--json").stdout)
    assert (0 < report["resumed"] < 30, len(server.downloaded_parts()) <= 2) == (True, True)
    assert gpuqueens.load(f"{server.url}/run/").tolist() == boards(50, 30)


@pytest.mark.parametrize("suffix", [".gz", ".zst"])
@pytest.mark.usefixtures("time_for_three_pieces")
def test_local_files_are_compressed_by_their_suffix(tmp_path, capsys, suffix):
    name = tmp_path / f"a.npy{suffix}"
    code, report = command(capsys, "solve", 100, "--duration", "1h", "--seed", 1, "-o", name)
    with fsspec.open(name, compression="infer") as file:
        assert (code, np.load(io.BytesIO(file.read())).shape) == (0, (report["count"], 100))
    assert command(capsys, "verify", name)[1]["fingerprint"] == report["fingerprint"]
    name.write_bytes(name.read_bytes()[:-40])
    assert "not whole" in command(capsys, "verify", name)[1]["error"]
    assert os.listdir(tmp_path) == [name.name]


def test_a_local_run_imports_no_library_of_stores(tmp_path):
    code = "import sys, gpuqueens.cli as c; c.run(['solve', '8', '-o', sys.argv[1]]); print('fsspec' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code, f"{tmp_path}/"], cwd=ROOT, text=True) == "False\n"
