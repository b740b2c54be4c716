"""What each stage does for a request: whom it waits for, and where its results go. It needs no Ray."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from onnxsplit._errors import UsageError
from onnxsplit._route import Route

# Each input of a cache with the output that is its next value, or None if it does not change.
Cache: TypeAlias = Mapping[str, str | None]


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


def checked_cache(route: Route, given: Cache | None) -> Cache:
    inputs, outputs = [tensor.name for tensor in route.inputs], route.wanted(None)
    if given is None:
        return _cache_by_names(inputs, outputs)

    if not isinstance(given, Mapping) or not given:
        raise UsageError(f"cache must be a dict of inputs and outputs, such as {{'state': 'new_state'}}, not {given!r}")
    for name, output in given.items():
        if name not in inputs:
            raise UsageError(f"cache has the key {name!r}, which is no input of the model; get_inputs() lists them")
        if output is not None and output not in outputs:
            raise UsageError(f"cache pairs {name!r} with {output!r}, which is no output; get_outputs() lists them")
    return dict(given)


def _cache_by_names(inputs: list[str], outputs: list[str]) -> Cache:
    """Exporters pair past_key_values.0.key with present.0.key, and past_key_0 with present_key_0."""
    advice = "name the cache, as in new_sequence(cache={'state': 'new_state'})"
    cache: dict[str, str | None] = {}
    for name in inputs:
        if not name.startswith("past"):
            continue
        spellings = (re.sub("^past(_key_values)?", "present", name), name.replace("past", "present", 1))
        output = next((spelling for spelling in spellings if spelling in outputs), None)

        # The encoder's keys and values do not change, and a merged decoder gives only a placeholder for them.
        if ".encoder." in name:
            cache[name] = None
        elif output:
            cache[name] = output
        # An input such as past_sequence_length has no output, and is the caller's to feed in each run.

    if not any(cache.values()):
        raise UsageError(f"the model has no input named past… with an output named present…; {advice}")
    return cache
