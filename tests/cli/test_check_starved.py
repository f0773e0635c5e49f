"""`wirebench check` when it gets little CPU."""

from cgroups import cpu_quota
from support import TEST_PLUGINS, wirebench


def test_a_receive_that_spins_is_caught_even_on_a_twentieth_of_a_cpu():
    with cpu_quota(5) as limited:
        done = wirebench("check", TEST_PLUGINS / "breach.so", "--opt", "fault=spin",
                         "--only", "block", prefix=limited, expect=1)
    assert "receive() spins" in done.stdout
