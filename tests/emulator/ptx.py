"""Turns the PTX that NVRTC makes of the kernels into C++ for the emulator, with a count of what each thread executes.

So the compiled code itself can be run and counted with no GPU. It knows only the instructions that the search and the
verifier use, and refuses any other. Every register is a u64 that holds its value's bits, and addresses are the host's.
"""

import re
import subprocess
import sys

_COMPILE = """
import sys, cupy
from gpuqueens.backends.cuda.source import OPTIONS
nvrtc = cupy.cuda.nvrtc
program = nvrtc.createProgram(sys.stdin.read(), "kernels.cu", (), ())
nvrtc.compileProgram(program, (*OPTIONS, "--device-as-default-execution-space", "-arch=compute_90"))
sys.stdout.buffer.write(nvrtc.getPTX(program).rstrip(b"\\0"))
"""
_PRELUDE = """
using u64 = uint64_t;
using u128 = unsigned __int128;
extern "C" { u64 instructions, global_loads, global_stores, global_atomics; }
static u64 reversed(uint32_t x) {
  u64 y = 0;
  for (int at = 0; at < 32; ++at) y |= u64(x >> at & 1) << (31 - at);
  return y;
}
"""
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_OPERATORS = {"add": "+", "sub": "-", "and": "&", "or": "|", "xor": "^", "div": "/", "rem": "%", "mul.lo": "*"}
_SPECIAL = {"%tid.x": "threadIdx.x", "%ctaid.x": "blockIdx.x", "%ntid.x": "blockDim.x", "%nctaid.x": "gridDim.x"}
# a, b and c are the operands, in the instruction's type.
_FORMULAS = {
    **{name: f"u64({{a}}) {operator} u64({{b}})" for name, operator in _OPERATORS.items()},
    **{f"setp.{name}": f"{{a}} {operator} {{b}}" for name, operator in _COMPARISONS.items()},
    **dict.fromkeys(("mov", "cvt", "cvta.to.global"), "{a}"),
    "div": "{a} / {b}",
    "rem": "{a} % {b}",
    "neg": "-u64({a})",
    "not": "~u64({a})",
    "min": "({a} < {b} ? {a} : {b})",
    "max": "({a} > {b} ? {a} : {b})",
    "mad.lo": "u64({a}) * u64({b}) + u64({c})",
    "mul.wide": "u64({a}) * u64({b})",
    "mul.hi": "u128({a}) * {b} >> {bits}",
    "shl": "(uint32_t({b}) < {bits} ? u64({a}) << uint32_t({b}) : 0)",
    "shr": "__int128({a}) >> (uint32_t({b}) < {bits} ? uint32_t({b}) : {bits})",
    "shf.l.wrap": "(u64({b}) << 32 | {a}) << {c} % 32 >> 32",
    "shf.r.wrap": "(u64({b}) << 32 | {a}) >> {c} % 32",
    "selp": "({c} ? {a} : {b})",
    "popc": "__builtin_popcountll({a})",
    "clz": "({a} ? __builtin_clz({a}) : 32)",
    "brev": "reversed({a})",
    "bfind.shiftamt": "({a} ? __builtin_clz({a}) : -1)",
    "vote.sync.ballot": "__ballot_sync(~0u, {a})",
    "shfl.sync.bfly": "__shfl_xor_sync(~0u, {a}, {b})",
    "bar.red.or": "__syncthreads_or({b})",
    "bar.red.popc": "__syncthreads_count({b})",
}


def translated(source):
    """The emulator poses as CuPy in this process, so the real one compiles in another."""
    ptx = subprocess.check_output([sys.executable, "-I", "-c", _COMPILE], input=source.encode()).decode()
    kernels = re.findall(r"\.entry (\w+)\((.*?)\).*?^\{(.*?)^\}$", re.sub(r"//.*", "", ptx), re.DOTALL | re.MULTILINE)
    return "\n".join([_PRELUDE, *(line for kernel in kernels for line in _kernel(*kernel))])


def _kernel(name, parameters, body):
    yield f"static void {name}(void** values) {{"
    yield "u64 shared = u64(emulator::dynamic_shared());"
    for index, parameter in enumerate(re.findall(rf"{name}_param_\d+", parameters)):
        yield f"u64 {parameter} = u64(values[{index}]);"
    for line in filter(None, map(str.strip, body.replace("{ ", "{\n").splitlines())):
        if registers := re.fullmatch(r"\.reg \.\w+\s+%(\w+?)(?:<(\d+)>)?;", line):
            names = [f"{registers[1]}{at}" for at in range(int(registers[2]))] if registers[2] else [registers[1]]
            yield f"u64 {', '.join(names)};"
        elif variable := re.fullmatch(r"\.shared .* (\w+)\[(\d+)\];", line):
            yield f"u64 {variable[1]} = u64(emulator::static_shared(1, {variable[2]}));"
        elif line in "{}" or line.endswith(":"):
            yield line + ";"
        elif not line.startswith(".pragma"):
            negated, guard, opcode, operands = re.fullmatch(r"(?:@(!?)%(\w+)\s+)?(\S+?)(?:\s+(.*))?;", line).groups("")
            statement = _statement(opcode, re.findall(r"\{.*?\}|[^,\s]+", operands))
            yield f"++instructions; if ({negated}{guard or 1}) {{ {statement}; }}"
    yield "}"
    yield f'extern "C" const char* launch_{name}(int grid, int block, size_t shared, void** values, uint64_t seed) {{'
    yield f"return emulator::launch({name}, grid, block, shared, values, seed); }}"


def _value(operand):
    return _SPECIAL.get(operand) or re.sub(r"(?<![\w.])(\d+)\b", r"\1ull", re.sub(r"[%\[\]]|\|.*", "", operand))


def _type(name):
    return "bool" if name == "pred" else f"{'' if name[0] == 's' else 'u'}int{name[1:]}_t"


def _statement(opcode, operands):
    words = opcode.split(".")
    types = [word for word in words if re.fullmatch(r"[usb]\d+|pred", word)]
    name = ".".join(word for word in words if word not in types)
    if not types:
        simple = {"ret": "return", "bar.sync": "__syncthreads()", "bar.warp.sync": "__syncwarp()"}
        return f"goto {operands[0]}" if words[0] == "bra" else simple[name]
    kind = _type(types[-1])
    if words[0] in ("ld", "st", "atom"):
        return _access(words, kind, operands)
    if name == "mov" and "{" in operands[0] + operands[1]:
        halves, whole = sorted(operands, key=lambda operand: "{" not in operand)
        (low, high), whole = _value(halves).strip("{}").split(","), _value(whole)
        if operands[0] == halves:
            return f"{low} = uint32_t({whole}), {high} = {whole} >> 32"
        return f"{whole} = {high} << 32 | uint32_t({low})"
    values = dict(zip("abc", (f"{kind}({_value(operand)})" for operand in operands[1:]), strict=False))
    formula = "!{a}" if opcode == "not.pred" else _FORMULAS[name]
    result = "u64" if name == "mul.wide" or words[0] == "setp" else _type(types[0])
    return f"{_value(operands[0])} = {result}({formula.format(bits=types[-1][1:], **values)})"


def _access(words, kind, operands):
    registers, address = operands[1::-1] if words[0] == "st" else operands[:2]
    counter = {"ld": "global_loads", "st": "global_stores", "atom": "global_atomics"}[words[0]]
    head = f"{counter} += {int(words[1] == 'global')}; auto* at = ({kind}*)({_value(address)});"
    if words[0] == "atom":
        change = f"*at {_OPERATORS[words[2]]}= {_value(operands[2])}"
        return f"{head} {kind} old = *at; {change}; {_value(registers)} = old"
    each = enumerate(_value(registers).strip("{}").split(","))
    return head + ";".join(f"at[{at}] = {name}" if words[0] == "st" else f"{name} = at[{at}]" for at, name in each)
