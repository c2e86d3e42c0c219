from itertools import pairwise

from gss_assets.model.names import NodeKey
from gss_assets.planning.graph import find_cycles, parents_first, reachable


def graph(*chains):
    parents = {NodeKey("p", name): [] for chain in chains for name in chain}
    for parent, child in (pair for chain in chains for pair in pairwise(chain)):
        parents[NodeKey("p", child)].append(NodeKey("p", parent))
    return parents


def test_each_cycle_is_found_with_its_path_and_without_its_bystanders():
    cycles = find_cycles(graph("xabcad", "dee"))
    assert ["".join(key.dataset for key in cycle.path) for cycle in cycles] == ["abca", "ee"]
    assert {key.dataset for key in cycles[0].members} == set("abc")


def test_a_chain_may_be_any_length():
    names = [str(number) for number in range(5000)]
    parents = graph(names)
    assert [key.dataset for key in parents_first(parents, parents, lambda _: 0)] == names
    assert len(reachable(parents, [NodeKey("p", names[-1])])) == 5000
    assert find_cycles(parents) == []
