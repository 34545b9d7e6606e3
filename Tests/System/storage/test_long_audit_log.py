"""A long audit log is checked and searched in stretches."""

import json
import re

import pytest
from support.daemon import finish
from support.history import replace_audit_log
from support.memory import peak_memory


def test_a_long_audit_log_is_checked_with_progress_and_in_the_memory_of_a_short_one(fresh):
    peaks = []
    for count in 15_000, 100_000:
        fresh.stop()
        replace_audit_log(fresh, ((time, "login_succeeded", "alice") for time in range(count)))
        checked = fresh.start().ctl("audit", "verify")
        assert f"intact: {count} entries" in checked.stdout
        done = [int(number) for number in re.findall(rf"\[(\d+)/{count}\]", checked.stderr)]
        assert 20 <= len(done) <= 100 and done == sorted(done)
        peaks.append(peak_memory(fresh))
    assert peaks[1] - peaks[0] < 2


@pytest.mark.parametrize("user", [None, "alice"])
def test_a_rare_type_is_found_whole_however_far_apart_its_entries_lie(fresh, user):
    """The log is searched in stretches. Seven entries share each millisecond, so some lie across an edge."""
    rare = [index for index in range(60_000) if index % 41 == 0 and not 15_000 < index < 45_000]
    rare = set(rare) | set(range(9_990, 10_020))
    events = [
        (index // 7, "locked_out" if index in rare else "login_succeeded", "alice" if index % 5 else "bob")
        for index in range(60_000)
    ]
    fresh.stop()
    replace_audit_log(fresh, events)
    found = json.loads(finish(fresh.start().begin("audit", "--type", "locked_out", "--json", by=user)).stdout)
    assert [event["id"] - 1 for event in found] == [i for i in sorted(rare) if user in (None, events[i][2])]
