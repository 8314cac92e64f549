"""The benchmark `storm`: its server's faults, and how the results are counted."""
import random
from collections import defaultdict

from storm import Result, download, meets_targets
from storm_scenes import RATE, Scene, Setup
from storm_server import ATTEMPTS, FILE_BYTES, SEED, Answer, File, Site, Trouble, draw_files


def answers_in_order(files, seed):
    requests = list(files) * ATTEMPTS
    random.Random(seed).shuffle(requests)
    site = Site(files, Trouble())
    answers = defaultdict(list)
    for name in requests:
        answers[name].append(site.answer(name))
    return answers


def test_the_seed_alone_decides_the_files():
    assert draw_files(SEED) == draw_files(SEED) != draw_files(SEED + 1)


def test_a_file_has_the_same_faults_in_any_order_and_can_be_had():
    files = draw_files(SEED)
    answers = answers_in_order(files, 1)
    assert answers == answers_in_order(files, 2)
    expected = set(Answer) - {Answer.REFUSED, Answer.BROKEN}
    assert {each for some in answers.values() for each in some} == expected
    for name, file in files.items():
        assert answers[name][-1] == (Answer.WHOLE if file else Answer.MISSING)


def test_a_refusal_is_counted_and_uses_up_no_fault():
    now = 0
    site = Site({"gone": None, "cut": File(b"x", (Answer.CUT,))}, Trouble(RATE), clock=lambda: now)
    assert {site.answer("gone") for _ in range(RATE)} == {Answer.MISSING}
    assert [site.answer("cut"), site.answer("gone")] == [Answer.REFUSED] * 2
    now = 1
    assert [site.answer("cut"), site.answer("cut")] == [Answer.CUT, Answer.WHOLE]
    assert (site.refused, site.wasted()) == (2, RATE - 1)


def test_an_outage_begins_with_a_request_and_ends_with_time():
    now = 100
    site = Site({"a": File(b"x")}, Trouble(down_after=1, down_seconds=5), clock=lambda: now)
    assert [site.answer("a"), site.answer("a")] == [Answer.WHOLE, Answer.UNAVAILABLE]
    now = 104
    assert site.answer("a") == Answer.UNAVAILABLE
    now = 105
    assert (site.answer("a"), site.into_outage) == (Answer.WHOLE, 2)


def test_only_whole_files_and_repeated_404s_count(tmp_path):
    content = bytes(FILE_BYTES)
    files = {
        "gone": None,
        "fine": File(content, ()),
        "late": File(content, (Answer.UNAVAILABLE,)),
        "cut": File(content, (Answer.CUT, Answer.CUT)),
    }
    twice = Setup("curl", "curl -fs --noproxy '*' -K urls -K urls")
    result = download(tmp_path, Scene("", files, Trouble(), (), 0, 0), twice)
    assert (result.intact, result.requests, result.in_vain) == (2, 8, 1)


def test_time_counts_only_with_every_file():
    scene = Scene("", {"a": File(b""), "b": File(b"")}, Trouble(), (), 0, 0)

    def is_fastest(ours, *peers):
        told = Setup("", "", knows_rate=True)
        ours, *peers = (Result(told, intact, 0, 0, seconds) for intact, seconds in (ours, *peers))
        return meets_targets(scene, ours, peers)["faster than the peers that were told the rate"]

    assert is_fastest((2, 5.0), (1, 1.0), (2, 6.0))
    assert not is_fastest((2, 5.0), (2, 4.0))
    assert not is_fastest((1, 1.0), (2, 4.0))
