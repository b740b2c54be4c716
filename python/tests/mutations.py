"""Changes to a model. Some keep its results and some do not; a test must ask a runtime which.

Each takes the model and a `random.Random`, and raises IndexError if it finds no place.
"""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def subgraphs(node):
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def bodies(model):
    """Each graph and each function, at any depth."""
    found = [model.graph, *model.functions]
    for body in found:
        found.extend(graph for node in body.node for graph in subgraphs(node))
    return found


def places(model, *ops):
    return [
        (body, index, node)
        for body in bodies(model)
        for index, node in enumerate(body.node)
        if not ops or node.op_type in ops
    ]


def declarations(model):
    graphs = [body for body in bodies(model) if isinstance(body, onnx.GraphProto)]
    edges = [info for graph in graphs for info in [*graph.input, *graph.output]]
    return edges + [info for body in bodies(model) for info in body.value_info]


def new_name(random):
    return f"new{random.getrandbits(32)}"


def set_size(dim, random):
    size = random.choice([1, 2, 3, "n", "m", "rows", "other", None])
    dim.Clear()
    if size is not None:
        setattr(dim, "dim_value" if isinstance(size, int) else "dim_param", size)


def change_a_declared_size(model, random):
    dims = [dim for info in declarations(model) for dim in info.type.tensor_type.shape.dim]
    for _ in range(random.randint(1, 2)):
        set_size(random.choice(dims), random)


def change_a_declared_rank_or_type(model, random):
    tensor = random.choice(declarations(model)).type.tensor_type
    if random.random() < 0.3:
        tensor.elem_type = random.choice([TensorProto.FLOAT, TensorProto.INT64, TensorProto.DOUBLE])
    elif tensor.shape.dim and random.random() < 0.5:
        tensor.shape.dim.pop()
    else:
        set_size(tensor.shape.dim.add(), random)


def rename_a_dimension(model, random):
    old, new = random.sample(["n", "m", "rows", "other"], 2)
    for info in declarations(model):
        for dim in info.type.tensor_type.shape.dim:
            if dim.dim_param == old:
                dim.dim_param = new


def declare_a_value(model, random):
    """It may be declared already, or belong to a graph further out."""
    body, _, node = random.choice(places(model, "Relu", "Neg", "Abs", "Concat", "Expand", "If", "Shape", "Size"))
    name = random.choice(node.input if node.op_type in ("Shape", "Size") else node.output)
    body.value_info.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, [None]))
    set_size(body.value_info[-1].type.tensor_type.shape.dim[0], random)


def drop_a_declaration(model, random):
    infos = random.choice([body.value_info for body in bodies(model) if body.value_info])
    del infos[random.randrange(len(infos))]


def reads(node):
    return {*node.input, *(name for graph in subgraphs(node) for inner in graph.node for name in reads(inner))}


def move(node, origin, target, index):
    """Its declarations go with it, and an output of the graph that it leaves is passed on."""
    moved = onnx.NodeProto()
    moved.CopyFrom(node)
    origin.node.remove(node)
    for info in [info for info in origin.value_info if info.name in moved.output]:
        target.value_info.append(info)
        origin.value_info.remove(info)
    for output in origin.output:
        if isinstance(output, onnx.ValueInfoProto) and output.name in moved.output:
            origin.node.append(helper.make_node("Identity", [output.name], [f"{output.name}_out"]))
            output.name += "_out"
    target.node.insert(index, moved)


def hoist_a_node(model, random):
    body, index, owner = random.choice(places(model, "If", "Loop", "Scan"))
    inner = random.choice(subgraphs(owner))
    for count in range(random.randint(1, 3)):
        own = {info.name for info in inner.input} | {name for node in inner.node for name in node.output}
        move(random.choice([node for node in inner.node if not reads(node) & own]), inner, body, index + count)


def sink_a_node(model, random):
    options = []
    for body, _, node in places(model):
        given = {output if isinstance(output, str) else output.name for output in body.output}
        readers = [other for other in body.node if reads(other) & set(node.output)]
        if len(readers) == 1 and not set(node.output) & (given | set(readers[0].input)):
            inner = [g for g in subgraphs(readers[0]) if any(reads(n) & set(node.output) for n in g.node)]
            options += [(node, body, inner[0])] if len(inner) == 1 else []
    move(*random.choice(options), 0)


def take_a_branch(model, random):
    body, index, node = random.choice(places(model, "If"))
    branch = random.choice(subgraphs(node))
    nodes = [*branch.node, helper.make_node("Identity", [branch.output[0].name], node.output)]
    body.value_info.extend(branch.value_info)
    for count, inner in enumerate(nodes):
        body.node.insert(index + 1 + count, inner)
    del body.node[index]


def fold_a_size(model, random):
    _, _, node = random.choice(places(model, "Shape", "Size"))
    size = random.choice([1, 1, 2, 3])
    value = numpy_helper.from_array(np.array([size] if node.op_type == "Shape" else size, np.int64))
    node.CopyFrom(helper.make_node("Constant", [], node.output, value=value))


def pass_through(body, index, node, random, op, *more):
    """Puts a node behind another."""
    inner = new_name(random)
    body.node.insert(index + 1, helper.make_node(op, [inner, *more], [node.output[0]]))
    node.output[0] = inner


def add_size_arithmetic(model, random):
    body, index, node = random.choice(places(model, "Shape"))
    other = new_name(random)
    measured = random.choice([node.input[0], *(["x", "z"] if body is model.graph else [])])
    pass_through(body, index, node, random, random.choice(["Expand", "Reshape", "Max", "Min", "Tile"]), other)
    body.node.insert(index, helper.make_node("Shape", [measured], [other]))


def add_an_identity(model, random):
    pass_through(*random.choice(places(model)), random, "Identity")


def add_an_unused_node(model, random):
    body, index, node = random.choice(places(model, "Concat", "Add", "Sub", "Mul", "Gather", "Expand"))
    op = random.choice([node.op_type, "Add", "Div", "Mod"])
    unused = helper.make_node(op, node.input, [new_name(random)])
    unused.attribute.extend(node.attribute if op == node.op_type else [])
    body.node.insert(index, unused)


def read_another_value(model, random):
    body, index, node = random.choice(places(model, "Shape", "Size", "Relu", "Neg", "Abs", "ReduceSum", "Concat"))
    earlier = [other.output[0] for other in body.node[:index] if other.op_type in ("Relu", "Neg", "Abs", "Mul")]
    node.input[0] = random.choice(earlier + (["x", "z"] if isinstance(body, onnx.GraphProto) else []))


def change_an_op(model, random):
    family = random.choice([["Relu", "Neg", "Abs"], ["Add", "Sub", "Mul"]])
    random.choice(places(model, *family))[2].op_type = random.choice(family)


def change_an_attribute(model, random):
    _, _, node = random.choice([place for place in places(model) if place[2].op_type[0] in "FI" and place[2].attribute])
    if node.op_type == "If":
        node.attribute[0].name, node.attribute[1].name = node.attribute[1].name, node.attribute[0].name
    else:
        node.attribute[0].f = random.choice([0.25, 0.5])


def change_a_weight(model, random):
    weight = random.choice(model.graph.initializer)
    if weight.int32_data:
        weight.int32_data[0] = random.choice([1, 256, 512])
    else:
        weight.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weight) + random.randint(0, 1), weight.name))


def reorder_the_edges(model, random):
    infos = random.choice([model.graph.input, model.graph.output])
    infos.sort(key=lambda _: random.random())


def change_an_opset(model, random):
    imports = random.choice([model, *model.functions]).opset_import
    version = random.choice([11, 13, 16, 17, 18])
    if random.random() < 0.5:
        imports.append(helper.make_opsetid(random.choice(["", "ai.onnx"]), version))
    else:
        imports[0].version = version


def rename_a_function(model, random):
    function = random.choice(model.functions)
    domain, name = random.choice(
        [("local", "Other"), ("", "SimplifiedLayerNormalization"), ("com.microsoft", "BiasGelu")]
    )
    for _, _, call in places(model, function.name):
        call.domain, call.op_type = domain, name
    function.domain, function.name = domain, name
    for owner in [model, *model.functions] if domain == "com.microsoft" else []:
        owner.opset_import.append(helper.make_opsetid(domain, 1))


def name_two_nodes(model, random):
    for _, _, node in [random.choice(places(model)) for _ in range(2)]:
        node.name = random.choice(["first", "second"])


MUTATIONS = [
    *[change_a_declared_size, declare_a_value, hoist_a_node, fold_a_size] * 3,
    change_a_declared_rank_or_type,
    rename_a_dimension,
    drop_a_declaration,
    sink_a_node,
    take_a_branch,
    add_size_arithmetic,
    add_an_identity,
    add_an_unused_node,
    read_another_value,
    change_an_op,
    change_an_attribute,
    change_a_weight,
    reorder_the_edges,
    change_an_opset,
    rename_a_function,
    name_two_nodes,
]
