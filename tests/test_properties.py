"""Seeded properties of the readers and of the strategy contract, over generated inputs."""

import csv
import io
import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from samples import listing, rows, write_features
from test_strategies import ask, every_strategy

import dacli
from dacli.formats.lists import IndexList, Item, Learned
from dacli.formats.tables import parse_table, to_csv
from dacli.steps.knowledge import Knowledge

seeded = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
CLASSES = ["bike", "desk lamp", "żółw", "=1+1", 'a,"b"; c']
words = st.text(st.characters(exclude_categories=["C", "Z"], exclude_characters="\\/"), min_size=1)
file_names = st.lists(words, min_size=1, max_size=3).map(lambda parts: f"d/{' '.join(parts)}.jpg")
any_text = st.text(st.characters(codec="utf-8"))
any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.sampled_from(CLASSES),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


def labels_read_from(path, ids):
    data = dacli.open_data(write_features("f.h5", features=np.eye(len(ids)), ids=ids))
    known = Knowledge(data, CLASSES, Learned(), [dacli.open_list(path)])
    return [None if number < 0 else CLASSES[number] for number in known.answers]


@seeded
@given(
    st.lists(
        st.builds(
            Item,
            index=st.none() | st.integers(0),
            id=any_text,
            digest=st.none() | any_text,
            score=st.none() | st.floats(allow_nan=False, allow_infinity=False),
            label=any_text,
            refused=st.lists(any_text),
            skipped=st.booleans(),
        )
    ),
    st.lists(any_text),
)
def test_a_list_comes_back_as_it_was_saved(items, classes):
    saved = IndexList(kind="answers", classes=classes, items=items, origin="list.json")
    saved.save("list.json")
    assert dacli.open_list("list.json").model_dump() == saved.model_dump()


@settings(seeded, max_examples=400)
@given(
    st.dictionaries(st.sampled_from([*IndexList.model_fields]), any_json, max_size=1),
    st.dictionaries(st.sampled_from([*Item.model_fields, "not"]), any_json, max_size=2),
)
@example({"new_classes": [""]}, {})
def test_a_list_with_any_values_applies_or_is_refused_by_name(outer, inner):
    content = {"kind": "answers", "items": [{"id": "a", "label": "bike"} | inner]} | outer
    Path("list.json").write_text(json.dumps(content))
    try:
        found = labels_read_from("list.json", ["a", "b"])
        assert dacli.inspect("list.json")["count"] == len(content["items"])
    except dacli.DacliError as error:
        assert "list.json" in str(error)
    else:
        assert found[0] == "bike" or outer or inner


@settings(seeded, max_examples=400)
@given(
    st.binary()
    | st.lists(st.sampled_from([*",;\"' \t\r\n\0[{}]-1", "id", "label", "a.jpg", "bike"]))
    .map("".join)
    .map(str.encode),
    st.sampled_from([b"", b"id,label\n"]),
)
def test_any_bytes_are_a_list_or_are_refused_by_name(content, header):
    Path("list.txt").write_bytes(header + content)
    for read in (lambda path: labels_read_from(path, ["a.jpg"]), dacli.open_data):
        try:
            read("list.txt")
        except dacli.InputError as error:
            assert "list.txt" in str(error)


@seeded
@given(
    st.dictionaries(file_names, st.none() | st.sampled_from(CLASSES), max_size=6),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-8-sig"]),
    st.sampled_from([str, str.upper, " {} ".format]),
    st.permutations(["id", "label", "note"]),
    st.sampled_from([[], [["Labels, round 1"], []]]),
    st.booleans(),
)
def test_answers_read_alike_however_a_spreadsheet_saves_them(
    said, delimiter, newline, quoting, encoding, typed, columns, title, has_gaps
):
    said |= {"last.jpg": "bike"}
    cells = [{"id": k, "label": typed(v or ""), "note": "a; b, c"} for k, v in said.items()]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=newline, quoting=quoting)
    writer.writerows([*title, map(typed, columns)])
    for row in cells:
        writer.writerows([[row[name] for name in columns], *[[""] * 3] * has_gaps])
    Path("a.csv").write_bytes(text.getvalue().encode(encoding))
    assert labels_read_from("a.csv", [*said]) == [*said.values()]


@seeded
@given(st.lists(st.tuples(words, words), max_size=5))
def test_our_own_csv_is_no_formula_and_comes_back_unchanged(pairs):
    text = to_csv(["id", "label"], pairs)
    assert not any(cell[0] in "=@" for row in csv.reader(io.StringIO(text)) for cell in row)
    assert [(entry.path, entry.label) for entry in parse_table(text, "a.csv")] == pairs


@seeded
@given(
    st.lists(st.tuples(file_names.filter(lambda name: '"' not in name), st.integers(-1, 400))),
    st.sampled_from([" ", "\t", "  ", ","]),
    st.sampled_from(["\n", "\r\n", " \n\n"]),
)
def test_a_list_file_gives_each_path_its_number(pairs, gap, newline):
    text = newline.join(f"{path}{gap}{number}" for path, number in pairs)
    found = [(entry.path, entry.label) for entry in parse_table(text, "list.txt")]
    assert found == [(path, None if number < 0 else number) for path, number in pairs]


@seeded
@given(
    arrays.arrays(
        arrays.floating_dtypes(),
        arrays.array_shapes(min_dims=2, max_dims=2),
        elements=st.floats(width=16, allow_nan=False, allow_infinity=False),
    ),
    st.data(),
)
def test_a_feature_file_comes_back_as_it_was_written(values, data):
    size = {"min_size": len(values), "max_size": len(values)}
    ids = data.draw(st.lists(words, unique=True, **size))
    numbers = data.draw(st.lists(st.integers(-1, len(CLASSES) - 1), **size))
    write_features("f.h5", features=values, ids=ids, labels=numbers, classes=CLASSES)
    dacli.open_data("f.h5").save("g.h5")
    for found in map(dacli.open_data, ("f.h5", "g.h5")):
        np.testing.assert_array_equal(found.features, values)
        assert (found.ids, found.labels) == (ids, [[*CLASSES, None][k] for k in numbers])


NAMES = [
    "features",
    "logits",
    "embeddings",
    "classes",
    "labels",
    "label_names",
    "ids",
    "digests",
    "learned",
]
ATTRIBUTES = ["format", "root", "backbone", "recipe", "made_by"]
any_array = (
    arrays.arrays(
        arrays.scalar_dtypes().filter(lambda kind: kind.kind not in "mM")
        | arrays.byte_string_dtypes()
        | st.just(np.dtype([("a", "f4"), ("b", "i1")])),
        st.sampled_from([(), (0,), (2,), (3,), (3, 0), (0, 2), (2, 2), (3, 2), (3, 2, 1)]),
    )
    | any_json.map(json.dumps)
    | st.just(h5py.Empty("f4"))
)


@settings(seeded, max_examples=600)
@given(st.sampled_from(NAMES + ATTRIBUTES), any_array)
def test_a_feature_file_with_any_content_works_or_is_refused_by_name(name, value):
    good = {"features": np.eye(3, 2), "logits": np.eye(3, 2), "labels": [0, 1, 0]}
    with h5py.File("f.h5", "w") as file:
        file.update({key: each for key, each in good.items() if key != name})
        (file if name in NAMES else file.attrs)[name] = value
    try:
        dacli.inspect("f.h5")
        picks = dacli.query("f.h5", budget=2, strategy="margin", output="picks.json")
    except dacli.InputError as error:
        assert "f.h5" in str(error)
    else:
        assert len(set(rows(picks))) == 2


@seeded
@given(st.floats(0, 1, exclude_max=True))
def test_a_cut_file_never_passes_for_a_whole_one(world, share):
    dacli.query(world.feats, budget=3, output="picks.json")
    whole = {world.feats: dacli.open_data, world.model: dacli.load_model}
    for path, read in (whole | {Path("picks.json"): dacli.open_list}).items():
        content = path.read_bytes().rstrip(b"\n")
        Path(cut := f"cut{path.suffix}").write_bytes(content[: int(share * len(content))])
        with pytest.raises(dacli.InputError, match=cut):
            read(cut)


@every_strategy
@settings(seeded, max_examples=12)
@given(
    states=st.lists(
        st.sampled_from(["open"] * 4 + ["label", "skip", "picks", "pseudo"]),
        min_size=1,
        max_size=40,
    ),
    distinct=st.integers(1, 40),
    width=st.integers(1, 9),
    classes=st.integers(2, 6),
    scale=st.sampled_from([1e-8, 1, 1e8]),
    sharpness=st.sampled_from([0, 1, 300]),
    share=st.floats(0, 1),
    seed=st.integers(0, 99),
)
def test_the_strategy_contract(
    name, states, distinct, width, classes, scale, sharpness, share, seed
):
    """Exactly the budget, from the open rows, distinct images first, and the same every time."""
    random = np.random.default_rng(seed)
    image = random.integers(distinct, size=len(states))
    points, logits = (random.normal(size=(distinct, each))[image] for each in (width, classes))
    path = write_features("f.h5", features=scale * points, logits=sharpness * logits)
    state_of = dict(zip(image, states, strict=True))
    said = {
        "label": ("answers", {"label": "0"}),
        "skip": ("answers", {"skipped": True}),
        "picks": ("picks", {}),
        "pseudo": ("pseudo", {"label": "1"}),
    }
    lists = [
        listing(kind, *({"index": r} | item for r, i in enumerate(image) if state_of[i] == state))
        for state, (kind, item) in said.items()
    ]
    is_open = np.array([state_of[each] == "open" for each in image])
    budget = round(share * is_open.sum())

    picks = ask(path, name, budget=budget, labels=lists, seed=seed)
    chosen = rows(picks)
    assert len(chosen) == len(set(chosen)) == budget and is_open[chosen].all()
    assert len(set(image[chosen])) == min(budget, len(set(image[is_open])))
    assert all(np.isfinite(item.score or 0) for item in picks.items)
    assert ask(path, name, budget=budget, labels=lists, seed=seed) == picks
