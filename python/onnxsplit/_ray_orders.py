"""What each stage does for a request: whom it waits for, and where its results go. It needs no Ray."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from onnxsplit._cache import Cache
from onnxsplit._route import Route


@dataclass(frozen=True)
class Turn:
    """One run of a sequence, and how many came before it."""

    sequence: int
    count: int

    def next(self) -> "Turn":
        return Turn(self.sequence, self.count + 1)


@dataclass
class Order:
    """One stage's part in a request."""

    index: int
    gives: list[str]
    fed: list[str] = field(default_factory=list)  # the model's inputs that it takes
    senders: set[int] = field(default_factory=set)  # the stages that it waits for
    sends: dict[int, list[str]] = field(default_factory=dict)  # by the stage that reads them
    returns: list[str] = field(default_factory=list)  # to the caller
    renews: dict[int, dict[str, str]] = field(default_factory=dict)  # a stage's next inputs, from these outputs
    holds: list[str] = field(default_factory=list)  # inputs that are the same in the next turn


def orders_for(route: Route, wanted: Sequence[str], cache: Cache) -> list[Order]:
    """In running order. With a cache every shard runs, so that none falls a turn behind."""
    steps = route.steps_for([*wanted, *route.wanted(None)] if cache else wanted)
    orders = {step.index: Order(step.index, step.gives) for step in steps}
    givers = {name: order for order in reversed(orders.values()) for name in order.gives}
    for name in dict.fromkeys(wanted):
        givers[name].returns.append(name)

    for order in orders.values():
        for tensor in route.shards[order.index].inputs:
            if tensor.from_ is not None:
                order.senders.add(tensor.from_)
                orders[tensor.from_].sends.setdefault(order.index, []).append(tensor.name)
                continue

            order.fed.append(tensor.name)
            if output := cache.get(tensor.name):
                givers[output].renews.setdefault(order.index, {})[tensor.name] = output
            elif tensor.name in cache:
                order.holds.append(tensor.name)
    return list(orders.values())
