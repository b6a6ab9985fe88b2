import pytest

from jaxbg._base import memory


@pytest.mark.parametrize(
    ("membership", "files", "room"),
    [
        (
            "0::/pod/box",
            {
                "pod/box/memory.max": "max",
                "pod/memory.max": "1000",
                "pod/memory.current": "700",
                "pod/memory.stat": "anon 500\ninactive_file 150\nactive_file 50",
            },
            [500],
        ),
        (
            "5:cpu:/docker/1f\n4:memory:/docker/1f",
            {
                "memory/memory.limit_in_bytes": "1000",
                "memory/memory.usage_in_bytes": "900",
                "memory/memory.stat": "total_inactive_file 100\ntotal_active_file 0",
            },
            [200],
        ),
        ("0::/", {}, []),
    ],
    ids=["a limit on the parent", "a container on cgroups 1", "none"],
)
def test_a_containers_limit_counts(membership, files, room, tmp_path):
    named = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {"proc/self/cgroup": membership, **named}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert list(memory._room_in_cgroups(tmp_path)) == room


def test_the_tightest_limit_is_what_is_free(monkeypatch):
    monkeypatch.setattr(memory, "_room_in_cgroups", lambda: [5000, 300])
    assert memory.free_bytes() == 300
