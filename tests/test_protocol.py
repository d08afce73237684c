import pytest
from hypothesis import given
from hypothesis import strategies as st

from cellfab.protocol import FLAG, Decoder, Frame, Opcode, encode

awkward_bytes = st.lists(st.sampled_from(b"\x7e\x7d\x5e\x5d\x00a"), max_size=12).map(bytes)
frames = st.builds(Frame, st.integers(0, 255), st.integers(0, 2**16 - 1), awkward_bytes)


def test_a_frame_byte_by_byte():
    assert (
        encode(Frame(Opcode.CLASSIFY, 0x0102, b"\x7e\x7d")).hex(" ")
        == "05 02 01 7d 5e 7d 5d 28 83 01 3a 7e"
    )


@given(st.lists(st.tuples(awkward_bytes | st.binary(), frames), max_size=5), st.integers(1, 9))
def test_frames_are_found_among_junk_however_they_arrive(pairs, size):
    stream = b"".join(junk + bytes([FLAG]) + encode(frame) for junk, frame in pairs)
    decoder = Decoder()
    found = [f for at in range(0, len(stream), size) for f in decoder.feed(stream[at : at + size])]
    assert found == [frame for _, frame in pairs]


@given(frames)
def test_a_cut_or_flipped_frame_is_never_another_frame(frame):
    whole = encode(frame)
    cuts = [whole[:at] + whole[at + 1 :] for at in range(len(whole) - 1)]
    flips = [(int.from_bytes(whole) ^ 1 << k).to_bytes(len(whole)) for k in range(8 * len(whole))]
    assert set(Decoder().feed(bytes([FLAG]).join(cuts + flips))) <= {frame}


@pytest.mark.parametrize("filler", [b"\x00", b"\x7d"])
def test_endless_junk_takes_no_more_memory(filler):
    decoder = Decoder()
    for _ in range(100):
        decoder.feed(filler * 10_000)
    assert len(decoder._unfinished) < 20_000
