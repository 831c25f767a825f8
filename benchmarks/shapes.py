"""Modules that grow in one way each: `python -m benchmarks.shapes SHAPE SIZE TARGET` prints one.

It has a few instructions for each unit of size.
"""

import sys

SHAPES = {}
TRIPLES = {"x86": "x86_64-unknown-linux-gnu", "nvptx": "nvptx64-nvidia-cuda", "arm": "thumbv7em-none-eabi"}


def shape(make):
    SHAPES[make.__name__.replace("_", "-")] = make
    return make


def module(name, size, target):
    text = SHAPES[name](size).replace("KERNEL", "ptx_kernel" if target == "nvptx" else "")
    layout = 'target datalayout = "e-m:e-p:32:32-i64:64-n32-S64"\n' if target == "arm" else ""
    return f'{layout}target triple = "{TRIPLES[target]}"\n\n{text}'


def function(lines, parameters="ptr %p, ptr %q, i32 %n"):
    return f"define KERNEL void @f({parameters}) {{\nentry:\n" + "\n".join(lines) + "\n  ret void\n}\n"


def update(k, source, destination):
    return (
        f"  %v{k} = load i32, ptr {source}\n  %w{k} = add i32 %v{k}, %n\n  store i32 %w{k}, ptr {destination}, align 4"
    )


def element(k, base="%p"):
    return f"  %a{k} = getelementptr inbounds i32, ptr {base}, i32 {k}"


def counted(k, before, inside):
    """The head and the tail of a loop around `inside`, entered from the block `before`."""
    head = f"  br label %h{k}\nh{k}:\n  %i{k} = phi i32 [ 0, %{before} ], [ %j{k}, %t{k} ]\n{inside}"
    tail = f"  br label %t{k}\nt{k}:\n  %j{k} = add nsw i32 %i{k}, 1\n  %c{k} = icmp slt i32 %j{k}, %n\n"
    return head, tail + f"  br i1 %c{k}, label %h{k}, label %x{k}\nx{k}:"


def indexed_update(k):
    return f"  %a{k} = getelementptr inbounds i32, ptr %p, i32 %i{k}\n" + update(k, f"%a{k}", "%q")


@shape
def huge_block(size):
    return function(f"{element(k)}\n{update(k, f'%a{k}', f'%a{k // 2}' if k % 4 else '%q')}" for k in range(size))


@shape
def huge_loop(size):
    body = [f"  %b{k} = add nsw i32 %i, {k}\n  %a{k} = getelementptr i32, ptr %p, i32 %b{k}" for k in range(size)]
    body += [update(k, f"%a{k}", f"%a{k // 2}" if k % 4 else "%q") for k in range(size)]
    return function(counted("", "entry", "\n".join(body)))


@shape
def chain_of_blocks(size):
    lines = ["  %s = alloca i32\n  store i32 0, ptr %s"]
    for k in range(size):
        lines.append(f"  %c{k} = icmp sgt i32 %n, {k}\n  br i1 %c{k}, label %t{k}, label %j{k}\nt{k}:\n{element(k)}")
        lines.append(update(k, "%s", "%s") + f"\n  store i32 %w{k}, ptr %a{k}\n  br label %j{k}\nj{k}:")
    return function(lines)


@shape
def chain_of_loops(size):
    return function(
        line for k in range(size // 2) for line in counted(k, f"x{k - 1}" if k else "entry", indexed_update(k))
    )


@shape
def wide_switch(size):
    cases = " ".join(f"i32 {k}, label %c{k}" for k in range(size))
    lines = [f"  %s = alloca i32\n  store i32 0, ptr %s\n  switch i32 %n, label %end [ {cases} ]"]
    lines += [f"c{k}:\n{element(k)}\n{update(k, f'%a{k}', '%s')}\n  br label %end" for k in range(size)]
    entries = ", ".join(f"[ %a{k}, %c{k} ]" for k in range(size))
    return function([*lines, f"end:\n  %at = phi ptr [ %q, %entry ], {entries}", update("", "%s", "%at")])


@shape
def deep_loop_nest(size):
    loops = [counted(k, f"h{k - 1}" if k else "entry", indexed_update(k)) for k in range(size // 2)]
    return function([head for head, _ in loops] + [tail for _, tail in reversed(loops)])


@shape
def many_slots(size):
    lines = [f"  %s{k} = alloca i32\n  store i32 {k}, ptr %s{k}" for k in range(size)]
    for k in range(size):
        lines.append(f"  %c{k} = icmp sgt i32 %n, {k}\n  br i1 %c{k}, label %t{k}, label %j{k}\nt{k}:")
        lines.append(update(k, "%p", f"%s{k}") + f"\n  br label %j{k}\nj{k}:")
    return function(lines + [f"  %r{k} = load i32, ptr %s{k}\n  store volatile i32 %r{k}, ptr %q" for k in range(size)])


@shape
def many_arguments(size):
    body = [
        f"  %a{k} = getelementptr i32, ptr %p{k}, i32 %i\n{update(k, f'%a{k}', f'%p{k // 2}')}" for k in range(size)
    ]
    return function(counted("", "entry", "\n".join(body)), ", ".join([*(f"ptr %p{k}" for k in range(size)), "i32 %n"]))


@shape
def gep_chain(size):
    steps = [f"  %a{k} = getelementptr i32, ptr {f'%a{k - 1}' if k else '%p'}, i32 %n" for k in range(size)]
    return function(f"{step}\n{update(k, f'%a{k}', '%q')}" for k, step in enumerate(steps))


@shape
def phi_chain(size):
    lines = ["  br label %b0\nb0:\n  %a0 = phi ptr [ %p, %entry ]"]
    for k in range(size):
        lines.append(f"  %c{k} = icmp sgt i32 %n, {k}\n  br i1 %c{k}, label %t{k}, label %b{k + 1}\nt{k}:")
        lines.append(f"  %g{k} = getelementptr i32, ptr %a{k}, i32 1\n{update(k, f'%g{k}', '%q')}")
        lines.append(f"  br label %b{k + 1}\nb{k + 1}:\n  %a{k + 1} = phi ptr [ %a{k}, %b{k} ], [ %g{k}, %t{k} ]")
    return function(lines)


@shape
def narrow_chain(size):
    lines = ["  %b0 = load i8, ptr %p"]
    for k in range(size):
        lines.append(f"  %s{k} = lshr i8 %b{k}, 1\n  %c{k} = icmp ult i8 %s{k}, {k % 100}")
        lines.append(f"  %x{k} = add i8 %b{k}, {k % 100}\n  %b{k + 1} = select i1 %c{k}, i8 %x{k}, i8 %s{k}")
    return function([*lines, f"  store i8 %b{size}, ptr %q"])


@shape
def deep_call_graph(size):
    functions = [function(["  call void @g0(ptr %p, i32 %n)"])]
    for k in range(size):
        call = f"  call void @g{k + 1}(ptr %a{k}, i32 %w{k})\n" if k + 1 < size else ""
        body = f"{element(k)}\n{update(k, '%p', f'%a{k}')}\n{call}  ret void"
        functions.append(f"define internal void @g{k}(ptr %p, i32 %n) {{\n{body}\n}}\n")
    return "\n".join(functions)


@shape
def deep_exported_calls(size):
    return deep_call_graph(size).replace("internal ", "")


if __name__ == "__main__":
    print(module(sys.argv[1], int(sys.argv[2]), sys.argv[3]))
