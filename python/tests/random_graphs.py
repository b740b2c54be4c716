"""Seeded random models with If, Loop, Scan and functions. All that they declare is true."""

import random
from dataclasses import dataclass, replace

import numpy as np
from onnx import TensorProto, helper, numpy_helper

FLOAT, INT64, BOOL = TensorProto.FLOAT, TensorProto.INT64, TensorProto.BOOL
OPSET = 17


@dataclass(frozen=True)
class Value:
    name: str
    element: int
    shape: tuple  # None stands for a size that has no name

    def declared(self):
        return helper.make_tensor_value_info(self.name, self.element, self.shape)


INPUTS = [
    Value("x", FLOAT, ("n",)),
    Value("z", FLOAT, ("m",)),
    Value("table", FLOAT, ("rows", 3)),
    Value("flag", BOOL, ()),
    Value("trips", INT64, ()),
]


def feeds():
    """Equal and unequal sizes, empty tensors, both branches, and loops of no pass."""
    numbers = np.random.default_rng(0)
    for n, m, rows, flag, trips in [(2, 3, 2, True, 2), (3, 3, 3, False, 1), (0, 1, 1, True, 0), (5, 0, 4, False, 3)]:
        x, z, table = (numbers.integers(-2, 3, dims).astype(np.float32) for dims in (n, m, (rows, 3)))
        yield {"x": x, "z": z, "table": table, "flag": np.array(flag), "trips": np.array(trips, np.int64)}


class Builder:
    """Grows one graph or function body."""

    def __init__(self, parent, values, seed=None):
        self.root = parent.root if parent else self
        self.random = parent.random if parent else random.Random(seed)
        self.depth = parent.depth + 1 if parent else 0
        self.values, self.made, self.nodes, self.infos = list(values), [], [], []
        self.count, self.weights, self.functions = 0, [], []
        self.in_function = bool(parent and parent.in_function)

    def fresh(self, element, shape):
        self.root.count += 1
        return Value(f"v{self.root.count}", element, tuple(shape))

    def add_many(self, op, inputs, outputs, **attributes):
        names = [value.name if value else "" for value in inputs]
        self.nodes.append(helper.make_node(op, names, [value.name for value in outputs], **attributes))
        self.values += outputs
        self.made += outputs
        self.infos += [value.declared() for value in outputs if self.random.random() < 0.4]

    def add(self, op, inputs, element, shape, **attributes):
        output = self.fresh(element, shape)
        self.add_many(op, inputs, [output], **attributes)
        return output

    def constant(self, values, kind):
        array = np.array(values, kind)
        value = self.fresh(helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        tensor = numpy_helper.from_array(array, value.name)
        if kind is bool:
            tensor = helper.make_tensor(value.name, BOOL, array.shape, array.flatten().tolist())
        if self.in_function or self.random.random() < 0.3:
            self.nodes.append(helper.make_node("Constant", [], [value.name], value=tensor))
        else:
            self.root.weights.append(tensor)
        return value

    def pick(self, element, rank):
        """Mostly a recent one, so that results depend on each other."""
        fitting = [value for value in self.values if (value.element, len(value.shape)) == (element, rank)]
        return self.random.choice(fitting[-3:] if self.random.random() < 0.6 else fitting) if fitting else None

    def vector(self):
        return self.pick(FLOAT, 1)

    def unary(self, source=None):
        source = source or self.vector()
        return self.add(self.random.choice(["Relu", "Neg", "Abs"]), [source], FLOAT, source.shape)

    def binary(self, first=None):
        first = first or self.vector()
        total = self.add("ReduceSum", [self.vector()], FLOAT, [1])
        second = self.random.choice([total, total, self.constant([self.random.randint(1, 3)], np.float32)])
        return self.add(self.random.choice(["Add", "Sub", "Mul"]), [first, second], FLOAT, first.shape)

    def joined(self):
        return self.add("Concat", [self.vector(), self.vector()], FLOAT, [None], axis=0)

    def nonzero(self):
        places = self.add("NonZero", [self.vector()], INT64, [1, None])
        flat = self.add("Squeeze", [places, self.constant([0], np.int64)], INT64, [None])
        return self.add("Cast", [flat], FLOAT, [None], to=FLOAT)

    def softmax(self):
        table = self.pick(FLOAT, 2)
        if table is None:
            return self.unary()
        shares = self.add("Softmax", [table], FLOAT, table.shape, axis=0)
        return self.add("ReduceMax", [shares], FLOAT, table.shape[1:], axes=[0], keepdims=0)

    def size(self):
        size = self.add("Shape", [self.vector()], INT64, [1])
        if self.random.random() < 0.3:
            rank = self.add("Shape", [size], INT64, [1])
            size = self.add("Add", [size, rank], INT64, [1])
        return size

    def measured(self):
        size = self.size()
        if self.random.random() < 0.5:
            return self.add("Cast", [size], FLOAT, [1], to=FLOAT)
        return self.add("Expand", [self.constant([2], np.float32), size], FLOAT, [None])

    def condition(self):
        flag = self.pick(BOOL, 0)
        if flag and self.random.random() < 0.5:
            return self.add("Or", [flag, self.constant(False, bool)], BOOL, [])
        count = self.add("Size", [self.vector()], INT64, [])
        return self.add("Greater", [count, self.constant(self.random.randint(0, 2), np.int64)], BOOL, [])

    def branches(self, condition, make_then, make_else, shape):
        graphs = {}
        for attribute, make in (("then_branch", make_then), ("else_branch", make_else)):
            inner = Builder(self, self.values)
            graphs[attribute] = inner.graph([], [make(inner)])
        return self.add("If", [condition], FLOAT, shape, **graphs)

    def choice(self):
        return self.branches(self.condition(), lambda inner: inner.grow(2), lambda inner: inner.grow(1), [None])

    def guarded(self):
        """Reads an element that may not be there, but only if it is."""
        source, place = self.vector(), self.random.randint(0, 2)
        count = self.add("Size", [source], INT64, [])
        is_there = self.add("Greater", [count, self.constant(place, np.int64)], BOOL, [])
        return self.branches(
            is_there,
            lambda inner: inner.unary(inner.add("Gather", [source, inner.constant([place], np.int64)], FLOAT, [1])),
            lambda inner: inner.add("ReduceSum", [source], FLOAT, [1]),
            [1],
        )

    def loop(self):
        start, grows = self.vector(), self.random.random() < 0.3
        shape = [None] if grows else start.shape
        inputs = [self.fresh(INT64, []), self.fresh(BOOL, []), self.fresh(FLOAT, shape)]
        inner = Builder(self, [*self.values, inputs[2]])
        inner.grow(1)
        carried = inner.add("Concat", [inputs[2]] * 2, FLOAT, shape, axis=0) if grows else inner.binary(inputs[2])
        goes_on = inner.add("Identity", [inputs[1]], BOOL, [])
        body = inner.graph(inputs, [goes_on, carried, inner.size()])

        outputs = [self.fresh(FLOAT, shape), self.fresh(INT64, [None, 1])]
        trips = self.pick(INT64, 0) if self.in_function else INPUTS[-1]
        self.add_many("Loop", [trips or self.constant(2, np.int64), None, start], outputs, body=body)
        return outputs[0]

    def scan(self):
        if self.in_function:
            return self.unary()
        start = self.vector()
        inputs = [self.fresh(FLOAT, start.shape), self.fresh(FLOAT, [3])]
        inner = Builder(self, [*self.values, *inputs])
        inner.grow(1)
        body = inner.graph(inputs, [inner.binary(inputs[0]), inner.unary(inputs[1])])

        outputs = [self.fresh(FLOAT, start.shape), self.fresh(FLOAT, ["rows", 3])]
        self.add_many("Scan", [start, INPUTS[2]], outputs, body=body, num_scan_inputs=1)
        return outputs[0]

    def call(self):
        inputs = [self.fresh(FLOAT, [None]), self.fresh(FLOAT, [None])]
        inner = Builder(self, inputs)
        inner.in_function = True
        result = inner.add("LeakyRelu", [inner.grow(2)], FLOAT, [None])
        inner.nodes[-1].attribute.append(helper.make_attribute_ref("alpha", 1))

        name = f"F{result.name}"
        names = [value.name for value in inputs]
        function = helper.make_function("local", name, names, [result.name], inner.nodes, opsets(), ["alpha"])
        function.value_info.extend(inner.infos)
        self.root.functions.append(function)
        return self.add(name, [self.vector(), self.vector()], FLOAT, [None], domain="local", alpha=0.5)

    def grow(self, steps):
        flat = [self.unary, self.binary, self.joined, self.nonzero, self.softmax, self.measured, self.measured]
        nested = [self.choice, self.guarded, self.loop, self.scan, self.call] if self.depth < 2 else []
        return [self.random.choice(flat + nested * (2 - self.depth))() for _ in range(steps)][-1]

    def graph(self, inputs, outputs):
        names = {value.name for value in outputs}
        infos = [info for info in self.infos if info.name not in names]
        # Exporters often leave the sizes of an output open.
        outputs = [
            self.random.choice([value, value, replace(value, shape=(None,) * len(value.shape))]) for value in outputs
        ]
        declared = [[value.declared() for value in values] for values in (inputs, outputs)]
        return helper.make_graph(self.nodes, "g", *declared, self.weights, value_info=infos)


def opsets():
    return [helper.make_opsetid("", OPSET), helper.make_opsetid("local", 1)]


def random_model(seed):
    builder = Builder(None, INPUTS, seed)
    last = builder.grow(builder.random.randint(3, 5))
    others = [value for value in builder.made if value != last]
    outputs = [last, *builder.random.sample(others, min(3, len(others)))]
    graph = builder.graph(INPUTS, outputs)
    return helper.make_model(graph, opset_imports=opsets(), functions=builder.functions, ir_version=10)
