from pathlib import Path

import pytest
from samples import write_images

import dacli


def labels_of(path, **keywords):
    data = dacli.open_data(path, **keywords)
    return dict(zip(data.ids, data.labels, strict=True))


def test_classes_are_the_first_level_that_branches():
    expected = {
        "_unlabeled/deep/4.png": None,
        "images/_unlabeled/5.png": None,
        "images/a/1.png": "a",
        "images/a/deep/2.png": "a",
        "images/b/A.JPG": "b",
        "images/b/a+b #1.jpg": "b",
        "images/b/żółw.png": "b",
        "loose.png": None,
    }
    junk = "images/.ipynb_checkpoints/x.png", "__MACOSX/a/x.png", "images/a/._1.png"
    write_images("d", *expected, *junk, "images/Thumbs.db", "notes/notes.txt")
    assert list(labels_of("d").items()) == list(expected.items())
    assert dacli.open_data("d").label_names == ["a", "b"]


def test_a_flat_folder_has_no_labels():
    assert labels_of(write_images("d", "1.png", "2.png")) == {"1.png": None, "2.png": None}


def test_symbolic_links_are_followed_but_not_round_in_circles():
    write_images("d", "a/1.png")
    write_images("far", "2.png")
    Path("d/b").symlink_to("../far")
    Path("d/a/loop").symlink_to("..")
    assert labels_of("d") == {"a/1.png": "a", "b/2.png": "b"}


def test_a_list_file_as_people_type_it():
    write_images("d", "Real World/b/1.jpg", "Real World/a/2 3.jpg", "Real World/a/4.jpg")
    text = "\ufeffReal World/b/1.jpg 0\r\n\r\nReal World\\a\\2 3.jpg\t1 \r\nReal World/a/4.jpg"
    expected = {"Real World/b/1.jpg": "b", "Real World/a/2 3.jpg": "a", "Real World/a/4.jpg": None}
    for path, root in (("d/list.txt", None), ("list.txt", "d")):
        Path(path).write_bytes(text.encode())
        assert list(labels_of(path, root=root).items()) == list(expected.items())
    with pytest.raises(dacli.InputError, match="--root"):
        dacli.open_data("list.txt")


def test_numbers_that_no_folder_names_need_a_classes_file(world):
    write_images(".", "1.png", "2.png")
    Path("list.txt").write_text("1.png 1\n2.png 0\n")
    with pytest.raises(dacli.InputError, match="--classes"):
        dacli.eval("list.txt", model=world.model)
    Path("names.txt").write_text("pen\nmug\n")
    assert labels_of("list.txt", classes="names.txt") == {"1.png": "mug", "2.png": "pen"}
    Path("names.txt").write_text("pen\n")
    with pytest.raises(dacli.InputError, match="line 1: class number 1"):
        dacli.open_data("list.txt", classes="names.txt")


def test_a_list_with_its_own_numbering_scores_as_the_folder_does(world):
    ids = dacli.open_data(world.target).ids[::-1]
    Path("list.txt").write_text("".join(f"{id_} {row // 16}\n" for row, id_ in enumerate(ids)))
    listed = dacli.open_data("list.txt", root=world.target)
    assert dacli.eval(listed, model=world.model) == dacli.eval(world.feats)


def test_an_image_listed_under_two_classes():
    write_images(".", "1.png")
    Path("list.txt").write_text("1.png 1\n1.png 0\n")
    with pytest.raises(dacli.InputError, match=r"line 2.*twice"):
        dacli.open_data("list.txt")


def test_one_relabelled_line_does_not_turn_names_into_bare_numbers():
    names = [f"{folder}/{number}.png" for folder in "ab" for number in range(4)]
    write_images(".", *names)
    Path("list.txt").write_text("".join(map("{} {}\n".format, names, "00011111")))
    with pytest.raises(dacli.InputError, match=r"line 4.*--classes"):
        dacli.open_data("list.txt")
    Path("list.txt").write_text("".join(map("{} {}\n".format, names, "01010101")))
    assert dacli.open_data("list.txt").labels == list("01010101")  # folders that are not classes


def test_two_lists_that_number_the_classes_differently(world):
    for name, numbers in (("source", "bike mug pen"), ("target", "pen bike mug")):
        Path(name).symlink_to(getattr(world, name))
        data = dacli.open_data(name)
        pairs = zip(data.ids, map(numbers.split().index, data.labels), strict=True)
        Path(f"{name}.txt").write_text("".join(f"{name}/{id_} {k}\n" for id_, k in pairs))
    model = dacli.pretrain("source.txt", recipe=world.recipe)
    assert dacli.eval("target.txt", model=model) == dacli.eval(world.feats)
