"""A folder of shards behind the interface of ONNX Runtime's InferenceSession."""

import contextlib
import os
import threading
from collections.abc import Callable, Mapping, Sequence, Set
from pathlib import Path
from typing import Any

from onnxsplit import _core, _paging, _sequence
from onnxsplit._binding import Bind, IOBinding, onto
from onnxsplit._cache import Cache, checked_cache, present_of
from onnxsplit._errors import Error, UsageError
from onnxsplit._route import NodeArg, Route, Step, route_for, routes_in, shape_of
from onnxsplit._sequence import SWITCH, Feed, GrowingCache, Values
from onnxsplit._session import Provider, ShardSession, import_runtime, require_files, session_options
from onnxsplit._shard_pool import ShardPool

Providers = Sequence[Provider] | Sequence[Sequence[Provider]] | None
ProviderOptions = Sequence[dict[str, Any]] | None


class Pipeline:
    """Runs a folder of shards as one model, in place of an `onnxruntime.InferenceSession`.

    Args:
        folder: What `split` wrote.
        providers: As for `InferenceSession`, or a list that has one such list for each shard.
        resident: Keep the weights of at most this many shards in memory. Default: all.
        variant: The name of a variant in the manifest. Default: for each run, the first that its feed fits.
        sess_options: An `onnxruntime.SessionOptions` for every shard, or a list that has one for each.
        provider_options: As for `InferenceSession`: a dict for each of the providers.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        providers: Providers = None,
        resident: int | None = None,
        variant: str | None = None,
        *,
        sess_options: Any = None,
        provider_options: ProviderOptions = None,
    ) -> None:
        if not isinstance(folder, str | os.PathLike):
            raise UsageError(f"folder must be a path, not {folder!r:.80}")
        if resident is not None and (not isinstance(resident, int) or resident < 1):
            raise UsageError(f"resident must be a whole number of 1 or more, not {resident!r}")
        path = _core.runtime_form(Path(folder).absolute())  # shards may be opened after the current folder has changed
        self._model_path = str(path / "manifest.json")  # Optimum asks a session for this
        self._routes = routes_in(path, variant)
        self._route = self._routes[0]
        shards = self._route.shards
        for index, shard in enumerate(shards):
            require_files(path, index, shard)

        self._takes_turns = resident is not None and resident < sum(len(route.shards) for route in self._routes)
        each_providers = providers_by_shard(providers, len(shards), provider_options)
        each_options = self._options_by_shard(sess_options, each_providers)
        self._pool = ShardPool(path, each_providers, each_options, resident if self._takes_turns else None)
        # While one thread runs a shard, another must not load the next beside it.
        self._turn = threading.RLock() if self._takes_turns else contextlib.nullcontext()
        self._opening = threading.Lock()
        self._defaulted: dict[str, set[str]] = {}  # by the file of each shard that has ever been open

        if optimized := each_options[0].optimized_model_filepath:
            self._pool.save_optimized(shards, optimized)
        self._open_first_variant()

    def run(self, output_names: Sequence[str] | None, input_feed: Feed, run_options: Any = None) -> list[Any]:
        """Run the shards that these outputs need, and return the outputs in the same order.

        Args:
            output_names: Outputs of the model, or tensors that cross a cut. None asks for all of `get_outputs()`.
            input_feed: The model's inputs by name. Those that no needed shard takes may be left out.
            run_options: An `onnxruntime.RunOptions` for every shard.
        """
        wanted = self._route.wanted(output_names)
        values = self._run(route_for(self._routes, input_feed), wanted, input_feed, run_options)
        return [values[name] for name in wanted]

    def run_with_ort_values(
        self, output_names: Sequence[str] | None, input_dict_ort_values: Feed, run_options: Any = None
    ) -> list[Any]:
        """As `run`, but it takes and returns `OrtValue`s."""
        wanted, feed = self._route.wanted(output_names), input_dict_ort_values
        values = self._run(route_for(self._routes, feed), wanted, feed, run_options, dict.fromkeys(wanted, onto("cpu")))
        return [values[name] for name in wanted]

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Feed,
        callback: Callable[[list[Any], Any, str], None],
        user_data: Any,
        run_options: Any = None,
    ) -> None:
        """As `run`, in another thread. It ends in `callback(outputs, user_data, error)`, with "" for no error."""
        if not callable(callback):
            raise UsageError(f"callback must be a function of the outputs, user_data and an error, not {callback!r}")
        route_for(self._routes, input_feed).check_feed(input_feed)
        wanted, feed = self._route.wanted(output_names), dict(input_feed)

        def work() -> None:
            try:
                outputs, error = self.run(wanted, feed, run_options), ""
            except Error as failure:
                outputs, error = [], str(failure)
            callback(outputs, user_data, error)

        threading.Thread(target=work).start()

    def io_binding(self) -> IOBinding:
        """Return an object that says where the inputs are and the outputs go, as `onnxruntime.IOBinding` does."""
        return IOBinding()

    def run_with_iobinding(self, iobinding: IOBinding, run_options: Any = None) -> None:
        """Run the shards that the bound outputs need."""
        if not isinstance(iobinding, IOBinding):
            raise UsageError(
                "the binding must be from this pipeline's io_binding(); with Optimum, use onnxsplit.optimum"
            )
        feed, targets = iobinding._inputs, iobinding._targets
        if not targets:
            raise UsageError("the binding has no outputs; call bind_output for each that you want")
        values = self._run(route_for(self._routes, feed), list(targets), feed, run_options, targets)
        iobinding._results = [values[name] for name in targets]

    def new_sequence(self, cache: Cache | None = None) -> _sequence.Sequence:
        """Start a series of runs, such as the tokens of one text, that keeps its cache.

        Args:
            cache: Each input of the cache, with the output that is its next value, or None if it does not change.
                Default: the inputs named `past…`, with the outputs named `present…`.
        """
        from onnxsplit._windows import Window, Windows  # it imports NumPy

        pairs = checked_cache(self._route, cache)
        windows = [window for route in self._routes if (window := Window.of(route, pairs))]
        growing = [route for route in self._routes if not Window.of(route, pairs)]
        keeper = _LocalCache(self, growing, pairs) if growing else Windows(windows, pairs, self._run)
        return _sequence.Sequence(self._route, pairs, keeper)

    def get_inputs(self) -> list[NodeArg]:
        """Return the model's inputs, but for those that have a default."""
        return self._route.list_inputs(self._inputs_with_defaults(), with_default=False)

    def get_overridable_initializers(self) -> list[NodeArg]:
        """Return the model's inputs that have a default."""
        return self._route.list_inputs(self._inputs_with_defaults(), with_default=True)

    def get_outputs(self) -> list[NodeArg]:
        """Return the model's outputs."""
        return [NodeArg.of(tensor) for tensor in self._route.outputs]

    def get_providers(self) -> list[str]:
        """Return the providers of the first shard, which takes the model's first inputs."""
        return list(self._first_session().get_providers())

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        """Return the options of those providers."""
        return dict(self._first_session().get_provider_options())

    def get_session_options(self) -> Any:
        """Return the options of the first shard."""
        return self._pool.options[0]

    def get_modelmeta(self) -> Any:
        """Return the model's metadata, which every shard has."""
        return self._first_session().get_modelmeta()

    def set_providers(self, providers: Providers = None, provider_options: ProviderOptions = None) -> None:
        """Open the shards anew, with these providers."""
        with self._turn:
            self._pool.providers = providers_by_shard(providers, len(self._route.shards), provider_options)
            self._pool.close_all()
            self._open_first_variant()

    def disable_fallback(self) -> None:
        """Let a run fail where its provider does, in place of going on with the CPU."""
        self._pool.set_fallback(False)

    def enable_fallback(self) -> None:
        """Undo `disable_fallback`."""
        self._pool.set_fallback(True)

    def end_profiling(self) -> str:
        """Write one profile, in which each shard is a process, and return its path."""
        with self._turn:
            return self._pool.end_profiling()

    def get_profiling_start_time_ns(self) -> int:
        """Return the time from which the profile counts."""
        return int(self._first_session().get_profiling_start_time_ns())

    @property
    def _sess(self) -> Any:
        """Optimum makes a binding for this, even where it will use none."""
        return self._first_session()._sess

    def _run(
        self,
        route: Route,
        wanted: list[str],
        feed: Feed,
        run_options: Any = None,
        targets: Mapping[str, Bind] | None = None,
        resting: Set[str] = frozenset(),
    ) -> Values:
        """Those in `resting` go back to the same shards in the next run, and so may stay on their device."""
        steps = route.steps_for(wanted)
        route.check_feed(feed)
        if run_options is not None and not isinstance(run_options, import_runtime().RunOptions):
            raise UsageError(f"run_options must be an onnxruntime.RunOptions, not {run_options!r}")

        values = dict(feed)
        returned = set(wanted) - resting
        with self._turn:
            for step, following in zip(steps, [*steps[1:], None], strict=True):
                if following:
                    self._pool.expect(route.shards[following.index])
                own = {name: values[name] for name in step.takes if name in values}
                values.update(
                    zip(step.gives, self._run_step(route, step, own, run_options, targets or {}, returned), strict=True)
                )
                for name in step.frees:
                    values.pop(name, None)
        return {name: values[name] for name in wanted}

    def _run_step(
        self, route: Route, step: Step, feed: Values, run_options: Any, targets: Mapping[str, Bind], returned: Set[str]
    ) -> list[Any]:
        shard, session = route.shards[step.index], self._session(route, step.index)
        own = {name: targets[name] for name in step.gives if name in targets}
        if session.device and not self._takes_turns:
            for tensor in shard.outputs:
                stays = all(self._session(route, reader).device == session.device for reader in tensor.to)
                if stays and tensor.name in step.gives and tensor.name not in returned:
                    own[tensor.name] = onto(*session.device)

        try:
            return session.run(step.gives, feed, run_options, own)
        except Error as error:
            # Only this tells that the options hold an adapter.
            is_fed_more = run_options is not None and "Invalid input name" in str(error)
            with self._opening:
                if not is_fed_more or not self._pool.accept_inputs(step.index, shard, route.inputs, session):
                    raise
        return self._run_step(route, step, feed, run_options, targets, returned)

    def _options_by_shard(self, given: Any, providers: list[Sequence[Provider] | None]) -> list[Any]:
        shards = self._route.shards
        each = list(given) if isinstance(given, list | tuple) else [given] * len(shards)
        if len(each) != len(shards) or not all(isinstance(one, import_runtime().SessionOptions | None) for one in each):
            raise UsageError(f"sess_options must be an onnxruntime.SessionOptions, or a list of {len(shards)} of them")

        options = [
            session_options(one, shard, saves_memory=self._takes_turns) for one, shard in zip(each, shards, strict=True)
        ]
        for one, own in zip(options, providers, strict=True):
            is_on_cpu = not own or own[0] == "CPUExecutionProvider"
            if self._takes_turns and is_on_cpu and all(map(_paging.can_page, shards)):
                _paging.keep_weights_mapped(one)
        return options

    def _open_first_variant(self) -> None:
        for index in range(0 if self._takes_turns else len(self._route.shards)):
            self._session(self._route, index)

    def _inputs_with_defaults(self) -> set[str]:
        """Only a shard's own file says which they are, so this opens those that have never been open."""
        with self._turn:
            for index, shard in enumerate(self._route.shards):
                if shard.file not in self._defaulted and any(tensor.from_ is None for tensor in shard.inputs):
                    self._session(self._route, index)
            return set().union(*self._defaulted.values())

    def _first_session(self) -> Any:
        with self._turn:
            return self._session(self._route, 0).session

    def _session(self, route: Route, index: int) -> ShardSession:
        shard = route.shards[index]
        with self._opening:
            session = self._pool.session(index, shard)
            self._defaulted.setdefault(shard.file, session.defaulted)
        return session


class _LocalCache(GrowingCache):
    def __init__(self, pipeline: Pipeline, routes: list[Route], cache: Cache) -> None:
        super().__init__(routes[0], cache, pipeline._inputs_with_defaults())
        self._pipeline, self._routes = pipeline, routes
        self._kept: Values = {}

    def check_feed(self, feed: Feed) -> None:
        route_for(self._routes, feed).check_feed(feed)

    def run(self, wanted: list[str], feed: Values) -> Values:
        import numpy as np

        feed, self._kept = self._kept | feed, {}
        routes, renewing = self._routes, {name: output for name, output in self.cache.items() if output}
        if len(routes) > 1 and SWITCH in self.route.fixed and SWITCH not in feed:
            feed[SWITCH] = np.array([any(0 not in shape_of(feed[name]) for name in renewing if name in feed)])
        if SWITCH in feed and not np.any(feed[SWITCH]):
            # With no cache, a merged decoder also works out the encoder's keys and values.
            renewing |= {name: output for name in self.cache if (output := present_of(name, self.route.wanted(None)))}

        resting = [output for output in renewing.values() if output not in wanted]
        values = self._pipeline._run(route_for(routes, feed), [*wanted, *resting], feed, resting=set(resting))
        self._kept = {name: feed[name] for name in self.cache if name in feed}
        self._kept |= {name: values[output] for name, output in renewing.items()}
        return values

    def close(self) -> None:
        self._kept = {}


def providers_by_shard(
    providers: Sequence[Any] | None, count: int, options: ProviderOptions = None
) -> list[Sequence[Provider] | None]:
    if providers is not None and not isinstance(providers, list | tuple):
        raise UsageError(f"providers must be a list, such as ['CPUExecutionProvider'], not {providers!r}")
    if options is not None:
        pairs: list[Any] = (
            list(zip(providers or (), options, strict=False)) if isinstance(options, list | tuple) else [None]
        )
        if not all(map(_is_provider, pairs)) or not len(pairs) == len(options) == len(providers or ()):
            raise UsageError("provider_options must be a list with a dict for each name in providers")
        providers = pairs
    if not providers or all(map(_is_provider, providers)):
        return [providers] * count

    if len(providers) != count or any(map(_is_provider, providers)):
        raise UsageError(f"providers must be one list for all shards, or a list of {count} lists, one for each shard")
    return list(providers)


def _is_provider(entry: object) -> bool:
    has_options = (
        isinstance(entry, tuple) and len(entry) == 2 and isinstance(entry[0], str) and isinstance(entry[1], dict)
    )
    return has_options or isinstance(entry, str)
