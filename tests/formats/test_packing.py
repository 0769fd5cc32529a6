import json

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays_of

from metaindex.formats.io.bundle import DamagedBundleError, table_bytes, table_from
from metaindex.formats.io.packing import LAYOUT, QUICK, SMALL, Packer, unpacked

RANDOM = np.random.default_rng(0)
COMMON = RANDOM.permutation(30_000)[RANDOM.zipf(1.6, (2_000, 12)).clip(max=300)]
BY_FORM = {
    "steps": np.sort(RANDOM.integers(0, 2**64, 5_000, np.uint64)),
    "codes": RANDOM.choice(np.float32([0.25, -0.5, np.nan, -0.0]), 20_000),
    "sets": np.sort(COMMON).astype(np.int32),
    "planes": RANDOM.random((50, 40)),
}


def size_of(arrays):
    return sum(array.nbytes for array in arrays.values())


def assert_same(found, array):
    assert (found.dtype, found.shape, found.tobytes()) == (
        array.dtype,
        array.shape,
        array.tobytes(),
    )


@pytest.mark.parametrize("codec", [QUICK, SMALL])
@pytest.mark.parametrize("form", BY_FORM)
def test_each_form_is_used_where_it_suits_and_loses_nothing(form, codec):
    packed = Packer(codec).pack({"a": BY_FORM[form]})
    (described,) = json.loads(packed[LAYOUT].tobytes())["forms"].values()
    assert described[1] == form
    assert size_of(packed) < BY_FORM[form].nbytes * (0.25 if form in ("codes", "sets") else 1)
    assert_same(unpacked(packed)["a"], BY_FORM[form])


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    arrays_of.arrays(
        st.sampled_from(["?", "u1", "i1", "i2", "u4", "i4", "i8", "u8", "f2", "f4", "f8"]),
        arrays_of.array_shapes(min_dims=0, max_dims=2, min_side=0, max_side=40),
    )
)
def test_any_array_comes_back_bit_for_bit(array):
    assert_same(unpacked(Packer().pack({"a": array}))["a"], array)


def test_a_table_comes_back_equal_and_bytes_that_only_begin_like_one_come_back_as_they_were():
    table = pa.table({"name": ["é", None, ""], "terms": [["a", "b"], [], None]})
    lookalike = np.full(9, 255, np.uint8)
    found = unpacked(Packer().pack({"table": table_bytes(table), "other": lookalike}))
    assert table_from(found["table"]).equals(table)
    assert_same(found["other"], lookalike)


def test_equal_arrays_are_stored_once():
    once, twice = (Packer().pack(dict.fromkeys(names, BY_FORM["steps"])) for names in ("a", "ab"))
    assert size_of(twice) < size_of(once) + 100


@pytest.mark.parametrize("codec", [QUICK, SMALL])
def test_a_stream_that_is_cut_off_is_refused(codec):
    packed = Packer(codec).pack({"a": BY_FORM["steps"]})
    with pytest.raises(DamagedBundleError):
        unpacked({name: each if name == LAYOUT else each[:-900] for name, each in packed.items()})
