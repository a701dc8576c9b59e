"""Notes on Python source, from its syntax tree. The source is never run."""

from __future__ import annotations

import ast
import builtins
import io
import itertools
import posixpath
import re
import tokenize
import warnings
from collections.abc import Iterator
from typing import Union

MAX_SOURCE = 1 << 20
# Time and memory follow the number of tokens; this is about 8,000 lines of ordinary code.
MAX_TOKENS = 60_000
MAX_PER_KIND = 50
MAX_DEPTH = 40
MAX_VALUES = 16

# Kind, note, module, and the module's members; "*" is all of them, and a trailing "*" ends a prefix.
RULES = [
    ("process", "starts a process", "os", "system popen exec* spawn* posix_spawn* fork forkpty startfile"),
    ("process", "starts a process", "subprocess", "run call check_* Popen getoutput getstatusoutput"),
    ("process", "starts a process", "asyncio", "create_subprocess_* subprocess.create_subprocess_*"),
    ("process", "starts a process", "pty", "spawn fork"),
    ("process", "starts a process", "pexpect", "spawn* run*"),
    ("process", "signals a process", "os", "kill killpg"),
    ("delete", "deletes files", "os", "remove unlink rmdir removedirs truncate ftruncate"),
    ("delete", "deletes a folder and all in it", "shutil", "rmtree"),
    ("write", "moves files", "os", "rename renames replace"),
    ("write", "moves files", "shutil", "move"),
    ("write", "changes files", "os", "mkdir makedirs link symlink chmod chown lchown utime mkfifo mknod"),
    ("write", "writes files", "os", "O_WRONLY O_RDWR O_CREAT O_TRUNC O_APPEND"),
    ("write", "writes files", "shutil", "copy* chown make_archive unpack_archive"),
    ("write", "writes files", "shelve", "open"),
    ("write", "writes files", "logging", "FileHandler handlers.RotatingFileHandler"),
    ("network", "uses the network", "socket", "socket create_* getaddrinfo gethostby*"),
    ("network", "uses the network", "requests", "get post put patch delete head options request Session session"),
    ("network", "uses the network", "httpx", "get post put patch delete head request stream Client AsyncClient"),
    ("network", "uses the network", "urllib.request", "urlopen urlretrieve build_opener"),
    ("network", "uses the network", "urllib3", "request PoolManager ProxyManager HTTP*"),
    ("network", "uses the network", "http", "client.HTTPConnection client.HTTPSConnection server.*"),
    ("network", "uses the network", "asyncio", "open_connection start_server open_unix_connection"),
    ("network", "uses the network", "aiohttp ftplib smtplib imaplib poplib telnetlib socketserver xmlrpc", "*"),
    ("network", "uses the network", "paramiko websockets webbrowser", "*"),
    ("dynamic", "runs code that is not shown", "builtins", "eval exec compile"),
    ("dynamic", "runs code that is not shown", "runpy code", "run_* interact Interactive*"),
    ("dynamic", "runs code that is not shown", "types", "CodeType"),
    ("dynamic", "loads data that can run code", "pickle marshal dill", "load loads Unpickler"),
    ("dynamic", "loads data that can run code", "pandas yaml", "read_pickle unsafe_load*"),
    ("dynamic", "imports by name at run time", "builtins importlib", "__import__ import_module"),
    ("dynamic", "imports by name at run time", "importlib", "util.module_from_spec machinery.Source*"),
    ("dynamic", "calls native code", "ctypes cffi", "CDLL PyDLL cdll pydll pythonapi CFUNCTYPE FFI"),
]
# Method names that say enough on any object.
METHODS = {
    **dict.fromkeys(("unlink", "rmdir", "rmtree"), ("delete", "deletes")),
    **dict.fromkeys(("write_text", "write_bytes", "extractall"), ("write", "writes")),
    **dict.fromkeys(("mkdir", "symlink_to", "hardlink_to", "chmod"), ("write", "changes")),
}
# These write to their first argument, and most return text when there is none.
WRITERS = (
    r"to_(csv|json|html|xml|latex|markdown|string|excel|parquet|feather|pickle|hdf|stata|orc)|ExcelWriter"
    r"|savefig|imsave|imwrite|savetxt|savez|savez_compressed|tofile|write_(csv|parquet|html|image)"
)
READERS = r"open|read_\w+|load|loadtxt|genfromtxt|fromfile|i?glob|rglob|iterdir|listdir|scandir|walk|chdir|l?stat"
TARGET_KEYWORDS = ("path_or_buf", "path", "buf", "excel_writer", "fname", "file", "filename", "filepath_or_buffer")
OPENERS = r"(builtins|io|codecs|gzip|bz2|lzma|tarfile|wave)\.open|io\.FileIO|zipfile\.ZipFile|gzip\.GzipFile"
PATH_MAKERS = r"pathlib\.(Posix)?Path(\.cwd|\.home)?"
PATH_STEPS = ("parent", "resolve", "absolute", "expanduser", "joinpath", "with_name", "with_suffix", "with_stem")
IN_MEMORY = ("io.StringIO()", "io.BytesIO()", "sys.stdout", "sys.stderr", "sys.stdout.buffer", "None")
SYSTEM = r"/$|/(etc|proc|sys|dev|root|boot|var|run|usr|s?bin|lib|lib64)(/|$)|~/\.(ssh|aws|gnupg|kube|docker)"
HARMLESS = r"/dev/(null|zero|u?random|std(in|out|err))$|/usr/share/"
INTERNALS = ("__globals__", "__builtins__", "__subclasses__", "__loader__", "f_globals", "f_builtins")
SENSITIVE = ("os", "sys", "subprocess", "shutil", "builtins", "importlib", "socket")
# Ways to a module with no import statement, which an allow-list of imports must close.
SIDE_DOORS = (
    r"builtins\.(eval|exec|compile|__import__|breakpoint|globals|locals)|sys\.modules"
    r"|importlib\.(import_module|__import__)"
)
SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)

# What an expression may be: ("name", "os.remove"), ("text", "a.txt") or ("path", "a.txt").
# The result of a call is a name that ends in "()"; an unknown part of a text is "…".
Value = tuple[str, str]
Finding = dict[str, Union[int, str]]
UNKNOWN: Value = ("name", "")


class Scope:
    """Every binding of each name, whatever the order in which they happen."""

    def __init__(self, parent: Scope | None, is_class: bool = False) -> None:
        # A method does not see its class's names.
        self.parent: Scope | None = parent.parent if parent and parent.is_class else parent
        self.is_class: bool = is_class
        self.bound: dict[str, list[ast.AST | Value]] = {}
        self.first_line: dict[str, int] = {}

    def bind(self, name: str, line: int, value: ast.AST | Value) -> None:
        values = self.bound.setdefault(name, [])
        if len(values) < MAX_VALUES and value not in values:
            values.append(value)
        self.first_line[name] = min(line, self.first_line.get(name, line))


class Names:
    """Follows imports, aliases and simple assignments. When wary, no top-level assignment hides a builtin."""

    def __init__(self, tree: ast.AST, wary: bool) -> None:
        self.scope_of: dict[ast.AST, Scope] = {}
        self.wary = wary
        self.starred: list[str] = []
        self.defined: set[str] = set()
        self.known: dict[ast.AST, list[Value]] = {}
        # A loop, because a long chain such as 1+1+…+1 parses to a tree too deep to recurse into.
        pending = [(tree, Scope(None))]
        while pending:
            node, scope = pending.pop()
            self.scope_of[node] = scope
            self.declare(node, scope)
            inner = Scope(scope, isinstance(node, ast.ClassDef)) if isinstance(node, SCOPES) else scope
            for child in ast.iter_child_nodes(node):
                default = isinstance(node, ast.arguments) and isinstance(child, ast.expr)
                pending.append((child, scope.parent or scope if default else inner))

    def declare(self, node: ast.AST, scope: Scope) -> None:
        if isinstance(node, ast.Name):
            if isinstance(node.ctx, ast.Store):
                scope.bind(node.id, node.lineno, UNKNOWN)
        elif isinstance(node, ast.Import):
            for alias in node.names:
                module = alias.name if alias.asname else alias.name.partition(".")[0]
                scope.bind(alias.asname or module, 0, ("name", module))
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                if alias.name != "*":
                    scope.bind(alias.asname or alias.name, 0, ("name", f"{node.module}.{alias.name}"))
                elif len(self.starred) < MAX_VALUES:
                    self.starred.append(str(node.module))
        elif isinstance(node, ast.Assign):
            for target in node.targets:
                self.assign(target, node.value, scope)
        elif isinstance(node, (ast.AnnAssign, ast.NamedExpr)) and node.value:
            self.assign(node.target, node.value, scope)
        elif isinstance(node, ast.withitem) and node.optional_vars:
            self.assign(node.optional_vars, node.context_expr, scope)
        elif isinstance(node, (ast.For, ast.comprehension)):
            for item in node.iter.elts if isinstance(node.iter, (ast.List, ast.Tuple)) else [node.iter]:
                self.assign(node.target, item, scope)
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            scope.bind(node.name, node.lineno, ("name", "<own>"))
            self.defined.add(node.name)
        elif isinstance(node, ast.arg):
            scope.bind(node.arg, 0, UNKNOWN)

    def assign(self, target: ast.expr, value: ast.expr, scope: Scope) -> None:
        if isinstance(target, ast.Name):
            scope.bind(target.id, target.lineno, value)
        elif isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
            for one, its_value in zip(target.elts, value.elts):
                self.assign(one, its_value, scope)

    def values(self, node: ast.AST, depth: int = 0) -> list[Value]:
        if depth > MAX_DEPTH:
            return []
        if node not in self.known:
            self.known[node] = []  # ends cycles such as a = b; b = a
            found = dict.fromkeys(v for v in self.evaluate(node, depth + 1) if v != UNKNOWN)
            self.known[node] = [(kind, text[:200]) for kind, text in found][:MAX_VALUES]
        return self.known[node]

    def dotted(self, node: ast.AST, depth: int = 0) -> list[str]:
        return [text for kind, text in self.values(node, depth) if kind == "name"]

    def texts(self, node: ast.AST | None, depth: int = 0) -> list[str]:
        return [text for kind, text in self.values(node, depth) if kind != "name"] if node else []

    def text(self, node: ast.AST | None, depth: int = 0) -> str:
        texts = self.texts(node, depth)
        return texts[0] if len(texts) == 1 else "…"

    def evaluate(self, node: ast.AST, depth: int) -> Iterator[Value]:
        if isinstance(node, ast.Constant):
            if isinstance(node.value, str):
                yield "text", node.value
            elif node.value is None:
                yield "name", "None"
        elif isinstance(node, ast.Name):
            yield from self.look_up(node, depth)
        elif isinstance(node, ast.Attribute):
            yield from self.member(node.value, node.attr, depth)
        elif isinstance(node, ast.Call):
            yield from self.result(node, depth)
        elif isinstance(node, ast.JoinedStr):
            yield "text", "".join(self.text(part, depth) for part in node.values)
        elif isinstance(node, (ast.FormattedValue, ast.NamedExpr)):
            yield from self.values(node.value, depth)
        elif isinstance(node, ast.IfExp):
            yield from self.values(node.body, depth) + self.values(node.orelse, depth)
        elif isinstance(node, ast.BinOp):
            for kind, left in self.values(node.left, depth):
                if kind == "path" and isinstance(node.op, ast.Div):
                    yield kind, posixpath.join(left, self.text(node.right, depth))
                elif kind == "text" and isinstance(node.op, ast.Add):
                    yield kind, left + self.text(node.right, depth)
        elif isinstance(node, ast.Subscript) and "sys.modules" in self.dotted(node.value, depth):
            yield "name", self.text(node.slice, depth)

    def look_up(self, node: ast.Name, depth: int) -> Iterator[Value]:
        own = self.scope_of[node]
        scope: Scope | None = own
        while scope and node.id not in scope.bound:
            scope = scope.parent
        # A top-level name is the builtin until a binding has run, and only an import is sure to.
        first = scope.first_line[node.id] if scope and not scope.parent else 0
        if not scope or (first > 0 and self.wary) or (scope is own and node.lineno < first):
            if node.id == "__builtins__":
                yield "name", "builtins"
            elif hasattr(builtins, node.id):
                yield "name", f"builtins.{node.id}"
            elif not scope:
                yield "name", node.id  # with kept state, an earlier call may have imported it
            yield from (("name", f"{module}.{node.id}") for module in self.starred)
        for value in scope.bound[node.id] if scope else []:
            yield from [value] if isinstance(value, tuple) else self.values(value, depth)

    def member(self, owner: ast.AST, attr: str, depth: int) -> Iterator[Value]:
        for kind, text in self.values(owner, depth):
            if kind == "name":
                yield kind, f"{'os' if text in ('posix', 'os.path.os') else text}.{attr}"
            elif kind == "path" and attr in (*PATH_STEPS, "glob", "rglob", "iterdir"):
                yield kind, text if attr in ("resolve", "absolute", "expanduser") else posixpath.join(text, "…")

    def result(self, call: ast.Call, depth: int) -> Iterator[Value]:
        for kind, name in self.values(call.func, depth):
            if kind == "path":
                yield kind, name
            elif re.fullmatch(PATH_MAKERS + r"|os\.path\.(join|expanduser|abspath|realpath)", name):
                rest = [self.text(arg, depth) for arg in call.args[1:MAX_VALUES]]
                for first in (self.texts(call.args[0], depth) if call.args else []) or ["…"]:
                    yield "path" if name.startswith("pathlib") else "text", posixpath.join(first, *rest)
            elif name == "builtins.getattr" and len(call.args) > 1:
                yield from self.member(call.args[0], self.text(call.args[1], depth), depth)
            elif name in ("builtins.__import__", "importlib.import_module") and call.args:
                yield "name", self.text(call.args[0], depth)
            else:
                yield "name", name + "()"


def argument(call: ast.Call, position: int, *keywords: str) -> ast.expr | None:
    if position < len(call.args):
        return call.args[position]
    return next((keyword.value for keyword in call.keywords if keyword.arg in keywords), None)


def rule_for(name: str) -> tuple[str, str] | None:
    if "()" in name:
        return None
    for kind, note, modules, members in RULES:
        for module in modules.split():
            if name.startswith(module + "."):
                member = name[len(module) + 1 :]
                if any(member == m or (m[-1] == "*" and member.startswith(m[:-1])) for m in members.split()):
                    return kind, note
    return None


class Notes:
    """Collects the findings for one source."""

    def __init__(self, tree: ast.AST, allowed: list[str]) -> None:
        self.names = Names(tree, wary=bool(allowed))
        self.allowed = allowed
        self.found: set[tuple[int, str, str]] = set()
        self.rules: dict[str, tuple[str, str] | None] = {}
        for node in self.names.scope_of:
            if isinstance(node, (ast.Name, ast.Attribute)):
                if isinstance(node.ctx, ast.Load):
                    self.reference(node)
            elif isinstance(node, ast.Call):
                self.call(node)
            elif allowed and isinstance(node, (ast.Import, ast.ImportFrom)):
                self.imports(node)

    def add(self, node: ast.expr | ast.stmt, kind: str, text: str) -> None:
        # In a chain of calls over several lines, the line to look at is the one with the method's name.
        node = node.func if isinstance(node, ast.Call) else node
        line = node.end_lineno if isinstance(node, ast.Attribute) else node.lineno
        text = " ".join(text.split())
        self.found.add((line or 1, kind, text if len(text) <= 120 else text[:119] + "…"))

    def hidden(self, node: ast.expr, what: str, note: str) -> None:
        self.add(node, "dynamic", f"{note} ({what})")
        if self.allowed:
            self.add(node, "not-allowed", f"{what} is not allowed with --allow-import")

    def imports(self, node: ast.Import | ast.ImportFrom) -> None:
        prefix = f"{'.' * node.level}{node.module or ''}." if isinstance(node, ast.ImportFrom) else ""
        for alias in node.names:
            if not any(f"{prefix}{alias.name}.".startswith(ok + ".") for ok in (*self.allowed, "__future__")):
                module = prefix[:-1] or alias.name
                self.add(node, "not-allowed", f"import of {module} is not allowed; allowed: {', '.join(self.allowed)}")

    def reference(self, node: ast.expr) -> None:
        """Notes a mention, not just a call, since map(os.remove, names) deletes too."""
        for name in self.names.dotted(node):
            if name not in self.rules:
                self.rules[name] = rule_for(name)
            shown, rule = name.removeprefix("builtins."), self.rules[name]
            if rule:
                self.add(node, rule[0], f"{rule[1]} ({shown})")
            if self.allowed and re.fullmatch(SIDE_DOORS, name):
                self.add(node, "not-allowed", f"{shown} is not allowed with --allow-import")
        if isinstance(node, ast.Name) and node.id in INTERNALS:
            self.hidden(node, node.id, "reaches into the interpreter")
        elif isinstance(node, ast.Attribute):
            self.attribute(node, node.value, node.attr)

    def attribute(self, node: ast.expr, owner: ast.expr, attr: str) -> None:
        if attr not in INTERNALS and attr not in METHODS and attr not in ("__dict__", "…"):
            return
        owners = self.names.dotted(owner)
        if attr in METHODS:
            own = attr in self.names.defined and not self.names.texts(owner)  # a linked list's unlink, say
            if not own and not any(rule_for(f"{name}.{attr}") for name in owners):
                kind, verb = METHODS[attr]
                self.add(node, kind, f"{verb} {self.shown(owner)} ({attr})")
        elif attr in INTERNALS:
            if attr != "__subclasses__" or owners != ["<own>"]:
                self.hidden(node, attr, "reaches into the interpreter")
        else:
            for name in set(owners).intersection(SENSITIVE):
                self.hidden(node, f"{name}.{attr}", "picks a function at run time")

    def shown(self, node: ast.expr | None) -> str:
        text = self.names.text(node)
        return text[:60] if text.strip("…/") else "a file"

    def call(self, call: ast.Call) -> None:
        names = self.names.dotted(call.func)
        if "builtins.getattr" in names and len(call.args) > 1:
            self.reference(call)
            self.attribute(call, call.args[0], self.names.text(call.args[1]))
        if "builtins.vars" in names and call.args:
            self.attribute(call, call.args[0], "__dict__")
        owner = call.func.value if isinstance(call.func, ast.Attribute) else None
        verb = call.func.attr if isinstance(call.func, ast.Attribute) else (names or [""])[0].rpartition(".")[2]
        if not any(name.startswith("<own>") for name in names):
            self.files(call, names, owner, verb)

    def files(self, call: ast.Call, names: list[str], owner: ast.expr | None, verb: str) -> None:
        target = argument(call, 0, *TARGET_KEYWORDS)
        on_path = owner is not None and any(kind == "path" for kind, _ in self.names.values(owner))
        if any(re.fullmatch(OPENERS, name) for name in names):
            written = self.opens_to_write(argument(call, 1, "mode"), sure=True)
        elif verb == "open" and owner:
            written = self.opens_to_write(argument(call, 0, "mode"), sure=on_path)
            target = owner if on_path or written else target
        elif on_path:
            written, target = verb in ("rename", "replace", "touch"), owner
        elif verb in ("save", "write", "dump", "connect"):
            named = verb == "save" and re.search(r"\.\w+$", self.names.text(target)) is not None
            database = "sqlite3.connect" in names and not re.search("^$|memory", self.names.text(target))
            written = named or database or "numpy.save" in names
        else:
            # Other libraries have a to_string or a to_json too, which takes the thing to convert.
            converts = verb in ("to_string", "to_json", "to_html", "to_xml", "to_markdown", "to_latex")
            written = re.fullmatch(WRITERS, verb) is not None and bool(self.names.texts(target) or not converts)
        if written and target and not self.stays_in_memory(target):
            self.add(call, "write", f"writes {self.shown(target)} ({verb})")
        if written or verb in METHODS or re.fullmatch(READERS, verb):
            self.places(call, [owner if on_path else target])
        elif any(name.startswith(("os.", "shutil.")) and rule_for(name) for name in names):
            self.places(call, [*call.args[:2]])

    def opens_to_write(self, mode: ast.expr | None, sure: bool) -> bool:
        modes = self.names.texts(mode)
        if not modes:
            return sure and mode is not None
        return any(re.fullmatch(r"[rbt]*[wax+][bt+]*([:|]\w*)?", text) for text in modes)

    def stays_in_memory(self, target: ast.expr) -> bool:
        values = self.names.values(target)
        streams = (*IN_MEMORY, "os.devnull", "/dev/null", "/dev/stdout", "/dev/stderr")
        return bool(values) and all(text in streams for _, text in values)

    def places(self, call: ast.Call, nodes: list[ast.expr | None]) -> None:
        for text in (text for node in nodes for text in self.names.texts(node)):
            path = re.sub(r"^(/|\.\./)+", "/", posixpath.normpath(text))
            if re.match(r"(https?|ftp|s3|gs)://", text):
                self.add(call, "network", f"reads {text[:80]}")
            elif re.match(SYSTEM, path) and not re.match(HARMLESS, path):
                self.add(call, "system-path", f"uses the system path {text[:80]}")


def too_long(source: str) -> bool:
    if not MAX_TOKENS < len(source) <= MAX_SOURCE:
        return len(source) > MAX_SOURCE
    tokens = tokenize.generate_tokens(io.StringIO(source, newline=None).readline)
    try:
        return any(itertools.islice(tokens, MAX_TOKENS, None))
    except (tokenize.TokenError, SyntaxError, ValueError):
        return False  # the parser stops there too, and says why


def unreadable(why: str, allow_imports: list[str]) -> list[Finding]:
    """Code that could not be read may still run, so it must not pass for clean."""
    kinds = ["dynamic", "not-allowed"] if allow_imports else ["dynamic"]
    return [{"line": 1, "kind": kind, "text": f"{why} to be screened"} for kind in kinds]


def screen(source: str, allow_imports: list[str]) -> list[Finding]:
    """Return the findings in line order, at most MAX_PER_KIND of a kind and then a count of the rest."""
    if too_long(source):
        return unreadable("too long", allow_imports)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(source.removeprefix("\ufeff"))
        found = sorted(Notes(tree, allow_imports).found)
    except (SyntaxError, ValueError) as error:
        line = getattr(error, "lineno", None) or source.count("\n", 0, max(source.find("\0"), 0)) + 1
        return [{"line": line, "kind": "syntax", "text": str(getattr(error, "msg", error))[:200]}]
    except (RecursionError, MemoryError):
        return unreadable("too deeply nested", allow_imports)
    findings: list[Finding] = []
    for kind in {kind for _, kind, _ in found}:
        notes = [(line, text) for line, its_kind, text in found if its_kind == kind]
        if len(notes) > MAX_PER_KIND:
            notes[MAX_PER_KIND:] = [(notes[MAX_PER_KIND][0], f"and {len(notes) - MAX_PER_KIND} more of this kind")]
        findings += [{"line": line, "kind": kind, "text": text} for line, text in notes]
    return sorted(findings, key=lambda finding: (finding["line"], finding["kind"]))
