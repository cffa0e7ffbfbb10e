"""The labelling page in Chromium, served and as a file. Unless a test clicks, it only has keys."""

import shutil
import signal
from pathlib import Path

import pytest
from browsing import FINISH, download, press, said_in, wait_for
from playwright.sync_api import expect
from samples import ODD_CLASSES
from tools import fill_csv

import dacli

LABEL = "label", "picks.json", "-o", "a.json"


def guess(pick, rank=0):
    return pick.top[rank][0]


def showing(page, pick):
    expect(page.locator("#picture img")).to_have_attribute("alt", pick.id)
    expect(page.locator("#picture img")).to_have_js_property("naturalWidth", 36)


def open_file(page, **keywords):
    dacli.export("picks.json", "html", output="page.html", **keywords)
    page.goto(Path("page.html").resolve().as_uri())


def with_classes(names):
    listing = dacli.open_list("picks.json")
    listing.classes += names
    listing.save("picks.json")


def test_label_undo_skip_reload_kill_and_continue(page, serve, picks, world):
    a, b, c, d, e = picks
    server = serve(*LABEL, "--source", world.source)
    page.goto(server.url)
    showing(page, a)
    expect(page.locator("#choices li").first.locator("img")).to_have_count(3)
    expect(page.locator("#choices img").first).to_have_js_property("naturalWidth", 36)
    press(page, "1", "2")
    wait_for("a.json", {a.id: guess(a), b.id: guess(b, 1)})
    press(page, "Control+z")
    showing(page, b)
    wait_for("a.json", {a.id: guess(a)})
    press(page, "Space", "m", "u", "Enter")
    wait_for("a.json", saved := {a.id: guess(a), b.id: None, c.id: "mug"})

    page.reload()
    showing(page, d)
    expect(page.locator("#count")).to_have_text("3 of 5")

    server.kill()
    press(page, "3")
    expect(page.locator("#trouble")).to_be_visible()
    press(page, "Escape", "1")  # the page takes no more answers than it can keep
    assert said_in("a.json") == saved

    server = serve(*LABEL, port=server.port)
    page.goto(server.url)
    wait_for("a.json", saved := saved | {d.id: guess(d, 2)})
    showing(page, e)
    press(page, "ArrowDown", "Enter")
    expect(page.locator("#standing")).to_have_text("All answered")
    press(page, "Enter", "Space", "1")  # answer keys too many
    expect(page.locator("#standing")).to_be_visible()
    press(page, FINISH)
    assert (server.exit_code(), server.out) == (0, "")
    assert said_in("a.json") == saved | {e.id: guess(e, 1)}
    expect(page.locator("#outcome")).to_contain_text("are saved")
    assert (
        len(
            dacli.adapt(
                world.model, target=world.feats, labels="a.json", objective="propagate"
            ).info.learned.answers
        )
        == 5
    )


def test_another_browser_continues_after_an_interrupt(page, serve, picks):
    server = serve(*LABEL)
    page.goto(server.url)
    press(page, "1", "1")
    wait_for("a.json", {pick.id: guess(pick) for pick in picks[:2]})
    server.process.send_signal(signal.SIGTERM)
    assert server.exit_code() == 128 + signal.SIGTERM

    page.goto(serve(*LABEL).url)  # another port, and so other storage
    showing(page, picks[2])
    press(page, "Control+z")
    wait_for("a.json", {picks[0].id: guess(picks[0])})


def test_the_file_keeps_its_answers_and_downloads_them(page, picks, world, cli):
    a, b, c, d, e = picks
    shutil.copytree(world.target, "gone")
    open_file(page, source=world.source, root="gone")
    shutil.rmtree("gone")
    assert str(world.target) not in Path("page.html").read_text(encoding="utf-8")
    press(page, "1", "2", "Control+z", "Space", "p", "Enter")
    page.reload()
    showing(page, d)

    later = page.context.new_page()
    page.close()
    later.goto(Path("page.html").resolve().as_uri())
    showing(later, d)
    press(later, "Escape", "Tab")
    download(later, "early.json", "Enter")
    assert said_in("early.json") == {a.id: guess(a), b.id: None, c.id: "pen"}
    press(later, "Escape", "2", "3")
    download(later, "back.json")

    assert "2 of the 5 picks have no answer" in cli(*LABEL, "--from", "early.json").err
    cli(*LABEL, "--from", "back.json")
    assert said_in("a.json") == said_in("early.json") | {d.id: guess(d, 1), e.id: guess(e, 2)}
    assert dacli.eval(world.feats, labels="back.json")["count_unqueried"] == 48 - 5


def test_finishing_early_skips_the_rest_but_not_another_tabs_answers(page, serve, picks):
    server, other = serve(*LABEL), page.context.new_page()
    page.goto(server.url)
    other.goto(server.url)
    press(other, "ArrowRight", "1")
    wait_for("a.json", {picks[1].id: guess(picks[1])})
    press(page, "Escape", "Enter")  # the button with the focus goes back to the work
    showing(page, picks[0])
    press(page, "Escape", "Tab", "Enter")
    assert server.exit_code() == 0
    assert said_in("a.json") == {each.id: None for each in picks} | {picks[1].id: guess(picks[1])}


def test_an_answer_is_changed_from_the_review(page, serve, picks):
    page.goto(serve(*LABEL).url)
    press(page, *"11111", "ArrowDown", "ArrowRight", "Enter")
    showing(page, picks[1])
    page.locator("#choices li").nth(2).click()
    expect(page.locator("#tiles button").nth(1)).to_have_text(guess(picks[1], 2))
    wait_for("a.json", {each.id: guess(each) for each in picks} | {picks[1].id: guess(picks[1], 2)})


def test_a_key_that_is_held_down_answers_once(page, picks):
    open_file(page)
    for key in ("1", "Enter", " "):
        for _ in range(3):
            page.keyboard.down(key)
        page.keyboard.up(key)
    expect(page.locator("#count")).to_have_text("3 of 5")


def test_a_double_click_answers_once(page, picks):
    open_file(page)
    page.locator("#choices li").first.dblclick()
    page.locator("#skip").dblclick()
    expect(page.locator("#count")).to_have_text("2 of 5")


def test_two_tabs_of_the_file_share_their_answers(page, picks):
    open_file(page)
    other = page.context.new_page()
    other.goto(page.url)
    press(other, "1", "1")
    expect(page.locator("#count")).to_have_text("2 of 5")
    press(page, "Escape", "Tab", "Tab")
    download(page, "a.json", "Enter")
    assert list(said_in("a.json").values()) == [guess(picks[0]), guess(picks[1]), None, None, None]


def test_type_ahead_over_hundreds_of_classes(page, picks):
    with_classes([f"bird {number}" for number in range(400)] + ["back_pack", "Crème brûlée", "3d"])
    open_file(page)
    names = page.locator("#choices .name")
    for typed, first in {
        "BACKPACK": "back_pack",
        "pa ba": "back_pack",
        "creme": "Crème brûlée",
        "bird 31": "bird 31",
        "/3": "3d",
    }.items():
        page.keyboard.type(typed)
        expect(names.first).to_have_text(first)
        press(page, "Escape")
    page.keyboard.type("7bakpack")  # there is no seventh guess
    press(page, "Enter")
    expect(page.locator("#search")).to_have_value("bakpack")
    expect(page.locator("#rest")).to_contain_text("No such class.")
    expect(names).to_have_text(["back_pack"])
    expect(page.locator("#count")).to_have_text("0 of 5")


def test_where_classes_are_numbers_a_digit_means_that_class(page, serve, picks):
    with_classes(["12", "1"])
    page.goto(serve(*LABEL).url)
    press(page, "1", "Enter")
    wait_for("a.json", {picks[0].id: "1"})


def test_zoom_and_pan(page, picks):
    open_file(page)
    box = page.locator("#picture img").bounding_box
    start = box()
    assert start["height"] > 500
    press(page, "+", "+")
    assert (zoomed := box())["width"] == pytest.approx(2.25 * start["width"])
    press(page, "Shift+ArrowRight")
    assert box()["x"] < zoomed["x"]
    press(page, "1")
    assert box() == start


@pytest.mark.parametrize("served", [True, False])
def test_one_bit_grids(page, serve, world, served):
    picks = dacli.query(world.feats, budget=40, output="picks.json").items
    groups = [[each for each in picks if guess(each) == name] for name in ("bike", "mug", "pen")]
    grids = [group[start : start + 9] for group in groups for start in range(0, len(group), 9)]
    first, name = grids[0], guess(grids[0][0])
    if served:
        page.goto((server := serve(*LABEL, "--one-bit")).url)
    else:
        open_file(page, one_bit=True)
    expect(page.locator("#claim")).to_have_text(name)
    expect(page.locator("#cells img")).to_have_count(len(first))
    press(page, "2", "1", "1", "ArrowRight", "ArrowRight", "s")
    marked = {first[1].id: [name], first[2].id: None}
    if served:
        wait_for("a.json", marked)
    page.reload()
    expect(page.locator("#cells .wrong img")).to_have_attribute("alt", first[1].id)
    press(page, "Enter", "Control+z")
    expect(page.locator("#count")).to_have_text("2 of 40")
    press(page, *["Enter"] * len(grids))
    if served:
        press(page, FINISH)
        assert server.exit_code() == 0
    else:
        download(page, "a.json")
    assert said_in("a.json") == {each.id: guess(each) for each in picks} | marked


@pytest.mark.parametrize("served", [True, False])
def test_odd_names_stay_text_and_come_back_unchanged(page, serve, odd, served):
    new = "</script><i>new"
    odd[next(iter(odd))] = new
    if served:
        page.goto((server := serve(*LABEL, "--source", "source", "--new-class", new)).url)
    else:
        open_file(page, source="source", new_classes=[new])
    assert sorted(page.locator("#choices .name").all_text_contents()) == sorted([*ODD_CLASSES, new])
    for id_, name in odd.items():
        expect(page.locator("#file")).to_contain_text(id_)
        expect(page.locator("#picture img")).to_have_js_property("naturalWidth", 36)
        page.keyboard.type(name)
        press(page, "Enter")
    expect(page.locator("#tiles button")).to_have_text(list(odd.values()))
    expect(page.locator("b, i, img[src=x]")).to_have_count(0)
    if served:
        press(page, FINISH)
        assert server.exit_code() == 0
    else:
        download(page, "back.json")
        dacli.label("picks.json", returned="back.json", output="a.json")
    assert said_in("a.json") == odd
    assert dacli.adapt("m.safetensors", target="target", labels="a.json").classes[-1] == new


def test_an_audit_shows_no_guess(page, world):
    drawn = dacli.query(world.feats, audit=True, budget=4, output="picks.json").items
    open_file(page, features=world.feats)
    for pick in drawn:
        expect(page.locator("#choices li")).to_have_text(["1bike", "2mug", "3pen"])
        press(page, "Enter")  # nothing is suggested, so this accepts nothing
        showing(page, pick)
        press(page, pick.id.split("/")[1][0], "Enter")
    download(page, "back.json")
    assert dacli.eval(world.feats, audit="back.json")["count"] == 4


def test_a_run_asks_round_after_round_in_one_tab(page, serve, world):
    domains = "--source", world.source, "--target", world.target
    tiny = "--backbone", world.backbone, "--image-size", 32
    run = "run", *domains, *tiny, "--budget", 4, "--rounds", 2, "-o", "run"
    server = serve(*run)
    page.goto(server.url)
    press(page, "1")
    expect(page.locator("#saved")).to_have_text("Saved")
    server.kill()

    page.goto((server := serve(*run)).url)
    expect(page.locator("#count")).to_have_text("1 of 2")
    press(page, "2", FINISH)
    expect(page.locator("header strong")).to_have_text("Round 2 of 2", timeout=60_000)
    expect(page.locator("#note")).to_contain_text("1 of 2 picks wrong")
    showing(page, dacli.open_list("run/round2/picks.json").items[0])
    press(page, "1", "Space", FINISH)
    assert server.exit_code() == 0
    assert server.out.splitlines()[-1].split()[:5] == ["2", "4", "0", "of", "1"]
    assert dacli.inspect("run/model.safetensors")["answers"] == 4
    assert len(Path("run/predictions.csv").read_text().splitlines()) == 49


def test_the_page_asks_for_what_a_runs_csv_lacks(page, serve, cli, world):
    run = "run", "--model", world.model, "--target", world.feats, "--recipe", "default"
    run += "--budget", 2, "--rounds", 1, "-o", "run"
    cli(*run, "--export", "csv", code=4)
    fill_csv(Path("run/round1/answers.csv"), ["pen", None])
    first, second = dacli.open_list("run/round1/picks.json").items
    page.goto((server := serve(*run)).url)
    expect(page.locator("#count")).to_have_text("0 of 1")
    press(page, "1", FINISH)
    assert server.exit_code() == 0
    assert said_in("run/round1/answers.json") == {first.id: "pen", second.id: guess(second)}
