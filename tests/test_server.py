"""Who may reach the served page, and what it will hand out or take in."""

import io
import json
import os
import re
import shutil
import socket
import time
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, build_opener

import pytest
from browsing import said_in
from PIL import Image
from samples import listing, write_image

import dacli

LABEL = "label", "picks.json", "-o", "a.json"


def fetch(server, path, body=None, **headers):
    connection = HTTPConnection("127.0.0.1", server.port, timeout=20)
    headers = {"Content-Type": "application/json"} | headers
    connection.request("GET" if body is None else "POST", path, body and json.dumps(body), headers)
    reply = connection.getresponse()
    return reply.status, reply.read()


def task_of(server):
    page = fetch(server, server.path)[1].decode()
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])


def test_only_the_token_and_a_local_name_get_in(serve, picks):
    server = serve(*LABEL, "-q")
    for host in ("localhost:9000", "127.0.0.1:1", "[::1]:8765", "localhost"):  # as through ssh -L
        assert fetch(server, server.path, Host=host)[0] == 200
    assert fetch(server, server.path[:-1])[0] == 302
    task = task_of(server)
    answer = {"task": task["name"], "changes": [[0, {"label": "mug"}]]}
    for route, body in (("", None), (task["questions"][0]["image"], None), ("answers", answer)):
        for host in ("example.test", "localhost.example.test:8765", ""):
            assert fetch(server, server.path + route, body, Host=host)[0] == 403
        for start in ("/", server.path[:-2] + "/"):
            assert fetch(server, start + route, body)[0] == 403
    assert not Path("a.json").exists()
    assert serve(*LABEL).path != server.path


@pytest.mark.skipif(not Path("/proc/net/tcp").exists(), reason="reads Linux's table of sockets")
def test_it_listens_on_loopback_only(serve, picks):
    port = f"{serve(*LABEL).port:04X}"
    tables = "".join(path.read_text() for path in Path("/proc/net").glob("tcp*"))
    assert re.findall(rf"\d: (\w+):{port} \S+ 0A ", tables) == ["0100007F"]


def test_it_serves_only_the_listed_images(serve, picks, world):
    server = serve(*LABEL)
    name = task_of(server)["name"]
    assert fetch(server, f"{server.path}{name}/9.jpg")[0] == 200  # the last of the thumbnails
    for route in (f"{name}/10.jpg", "picks.json", "../picks.json", picks[0].id, f"{world.feats}"):
        assert fetch(server, server.path + route)[0] == 404


def test_an_image_is_upright_and_leaves_its_metadata_behind(serve):
    exif = Image.Exif()
    exif[0x0112], exif[0x010E] = 6, "a private remark"
    Image.new("RGB", (40, 20)).save("photo.jpg", exif=exif, comment="a private remark")
    listing("picks", {"id": "photo.jpg"}).save("picks.json")
    server = serve(*LABEL, "--root", ".", "--new-class", "a")
    content = fetch(server, server.path + task_of(server)["questions"][0]["image"])[1]
    assert (Image.open(io.BytesIO(content)).size, b"private" in content) == ((20, 40), False)


def test_an_update_that_is_not_the_pages_changes_nothing(serve, picks):
    server = serve(*LABEL)
    good = {"task": task_of(server)["name"], "changes": [[0, {"label": "mug"}]]}
    send = lambda body, **headers: fetch(server, server.path + "answers", body, **headers)[0]  # noqa: E731
    assert send(good) == 200
    assert said_in("a.json") == {picks[0].id: "mug"}  # by the time of the reply
    for change in ([0, {"label": "cup"}], [0, {}], [5, None], [-1, None], "x"):
        assert send(good | {"changes": [[0, None], change]}) == 409
    assert send({"task": "another round", "changes": [[0, None]]}) == 409
    assert send(good | {"changes": [[0, None]]}, **{"Content-Type": "text/plain"}) == 400
    assert said_in("a.json") == {picks[0].id: "mug"}


def test_an_answer_that_cannot_be_written_is_not_confirmed(serve, picks):
    Path("out").mkdir()
    server = serve("label", "picks.json", "-o", "out/a.json")
    answer = {"task": task_of(server)["name"], "changes": [[0, {"label": "mug"}]], "finish": True}
    Path("out").rmdir()
    status, message = fetch(server, server.path + "answers", answer)
    assert (status, b"cannot be written" in message) == (409, True)
    Path("out").mkdir()
    assert fetch(server, server.path + "answers", answer)[0] == 200
    assert (server.exit_code(), said_in("out/a.json")[picks[0].id]) == (0, "mug")


def test_the_browser_is_opened_at_an_address_that_works_once(serve, picks):
    Path("browser").write_text('#!/bin/sh\necho noise\necho "$1" > new && mv new opened\n')
    Path("browser").chmod(0o755)
    server = serve(*LABEL, env=os.environ | {"BROWSER": str(Path("browser").resolve())})
    deadline = time.monotonic() + 20
    while not Path("opened").exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    given = Path("opened").read_text().strip()
    assert build_opener(ProxyHandler({})).open(given).url == server.url
    assert fetch(server, urlsplit(given).path)[0] == 403
    server.process.terminate()
    assert (server.exit_code(), server.out) == (143, "")


def test_a_busy_port_is_named(cli, picks):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in cli(*LABEL, "--port", taken.getsockname()[1], code=1).err


def test_images_that_moved_are_found_and_changed_ones_refused(serve, cli, world, picks):
    shutil.copytree(world.target, "moved")
    Path("moved", picks[0].id).rename("moved/renamed.png")
    Path("moved", picks[1].id).unlink()
    server = serve(*LABEL, "--root", "moved")
    assert [each["id"] for each in task_of(server)["questions"]] == [
        each.id for each in picks if each is not picks[1]
    ]
    assert picks[1].id in server.said
    write_image(Path("moved", picks[2].id))
    assert "digests differ" in cli(*LABEL, "--root", "moved", code=3).err


def test_no_picks_need_no_person(cli, world):
    dacli.query(world.feats, budget=0, output="picks.json")
    cli(*LABEL)
    assert dacli.open_list("a.json").items == []
