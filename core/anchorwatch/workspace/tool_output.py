"""Telling what tools make from what people make.

Only `is_tool_owned` keeps a file from being copied, so it asks for proof. The rest goes by names, and only orders the
copying or quiets an alarm.
"""

import fnmatch
import os
import re

from anchorwatch.model.secrets import is_secret_path


def _any_of(patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns.split())), re.IGNORECASE)


DESKTOP_FILES = (".DS_Store", "Thumbs.db", "desktop.ini", ".directory")
"""What a file manager writes in any folder that a person looks at."""
ALWAYS_IGNORED = (
    *DESKTOP_FILES,
    "node_modules/",
    "__pycache__/",
    ".venv/",
    "/venv/",
    ".tox/",
    ".pytest_cache/",
    ".mypy_cache/",
    ".ruff_cache/",
)
"""Young projects often have no .gitignore yet. Tracked files stay followed."""
CHECKS_CACHES = (
    "__pycache__/",
    ".pytest_cache/",
    "pytest-cache-files-*",
    ".mypy_cache/",
    ".ruff_cache/",
    ".hypothesis/",
    "**/node_modules/.cache/",
    "**/node_modules/.vite/",
    "**/node_modules/.vite-temp/",
    ".next/",
    ".turbo/",
    "target/",
    ".coverage",
    ".coverage.*",
    ".coverage-journal",
    "coverage.xml",
    "htmlcov/",
    "coverage/",
    ".nyc_output/",
    "lcov.info",
    "coverage.out",
)
"""What running a check may change without voiding its round."""
_DEPENDENCIES = {"node_modules", "site-packages"}
_OWNED_FOLDERS = {"node_modules", "__pycache__"}
_ENVIRONMENT_NAMES = _any_of("node_modules .venv*")
_VIRTUAL_ENVIRONMENTS_OWN = _any_of("bin lib lib64 include share etc man local src Scripts __pycache__")
_OWNERS_MARKS = ("CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt", "conda-meta")
# Nobody would give a folder of their own such a name.
_TOOL_FOLDERS = _any_of("""
    node_modules __pycache__ bower_components jspm_packages .pnpm-store .yarn .npm __pypackages__ site-packages .venv*
    .tox .nox .eggs *.egg-info *.dist-info .?*cache .?*caches .hypothesis htmlcov .nyc_output .next .nuxt .output
    .svelte-kit .astro .angular .turbo .vite .docusaurus .expo .serverless .terraform .gradle .m2 .dart_tool
    .stack-work dist-newstyle DerivedData Pods CMakeFiles cmake-build-* bazel-* zig-out .ipynb_checkpoints .direnv
    playwright-report test-results storybook-static *.dSYM .rustup .nvm .pyenv .jj .sl .svn .idea .vs .bundle
    __generated__ .build .vercel .netlify
""")
_BUILD_FOLDERS = _any_of("dist build _build target coverage _site")
# Projects keep sources under these names too, so they count only where git ignores them.
_IGNORED_BUILD_FOLDERS = _any_of("out bin obj vendor deps gen generated site debug release build-* build_* dist-* _")
_CACHE_FOLDERS = _any_of("cache caches .cache")
_LOCK_FILES = _any_of("*.lock *.lockb *-lock.json *-lock.yaml go.sum")
_TOOL_FILES = _any_of(
    """
    *.pyc *.pyo *.o *.a *.lib *.so *.so.[0-9]* *.dylib *.dll *.exe *.class *.jar *.whl *.egg *.wasm *.gcda *.gcno *.prof
    *.profraw *.log *.log.[0-9]* *.pid *.sock *.tmp *.swp *.swo *.orig *.rej *.js.map *.css.map *.ts.map *.min.js
    *.min.css *.tsbuildinfo *.aux *.toc *.synctex.gz *-journal *-shm .coverage .coverage.*
    coverage.xml coverage.json coverage.out lcov.info junit*.xml .*cache *.cache nohup.out a.out CMakeCache.txt
    compile_commands.json next-env.d.ts
"""
    + " ".join(DESKTOP_FILES)
)
_DOCUMENTS = _any_of("*.md *.markdown *.txt *.rst *.org *.doc *.docx *.odt *.xls *.xlsx *.ods *.ppt *.pptx *.ipynb")
_SCRIPTS = _any_of("*.py *.sh *.sql *.R")
_RECORDS = _any_of("*.sqlite *.sqlite3 *.db *.db-wal *.sqlite-wal *.sqlite3-wal *.psd *.wav *.m4a *.mov")
_RESULTS = _any_of("*.csv *.tsv *.jsonl *.parquet *.np[yz] *.pkl *.h5 *.pt *.pth *.ckpt *.safetensors *.pdf")
_SHIPPED_DOCUMENTS = _any_of("*licen[sc]e* readme* changelog* notice* robots.txt")
_BUILT = _any_of("*.html *.css *.js *.mjs *.cjs *.d.ts *.map *.d *.woff* *.mo *.pb.* *_pb2*.py _version.py *.cmake")
_LOGS = _any_of("*.log *.log.[0-9]*")
_NAMED_BY_HASH = re.compile(r"[0-9a-f]{12,}")
_PROGRAM_HEADERS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"MZ\x90")
_GENERATED_HEADER = re.compile(
    rb"(?im)^\s*(?:#|//|/?\*|<!--|--|;).{0,80}(?:@generated|auto-?generated|generated (?:by|file|code)|code generated)"
)


def is_tool_owned(folder: str) -> bool:
    """Whether a tool demonstrably owns this absolute folder."""
    if os.path.basename(folder) in _OWNED_FOLDERS:
        return True
    return any(os.access(f"{folder}/{mark}", os.F_OK) for mark in _OWNERS_MARKS)


def is_margin(folder: str) -> bool:
    """Whether this absolute folder is a part of an environment in which installers put next to nothing.

    That is its top, and in a virtual environment any folder that Python does not make.
    """
    if os.path.basename(folder) == "node_modules":
        return True
    if any(os.access(f"{folder}/{mark}", os.F_OK) for mark in ("pyvenv.cfg", "conda-meta")):
        return True
    parent, name = os.path.split(folder)
    return not _VIRTUAL_ENVIRONMENTS_OWN.match(name) and os.access(f"{parent}/pyvenv.cfg", os.F_OK)


def is_left_by_a_person(name: str) -> bool:
    """Of a file in such a margin."""
    is_work = any(kind.match(name) for kind in (_DOCUMENTS, _SCRIPTS, _RECORDS, _RESULTS)) or is_secret_path(name)
    return is_work and not _SHIPPED_DOCUMENTS.match(name)


def is_dependency(path: str) -> bool:
    return not _DEPENDENCIES.isdisjoint(path.split("/"))


def is_lock_file(path: str) -> bool:
    return bool(_LOCK_FILES.match(path.rpartition("/")[2]))


def is_tool_file(path: str) -> bool:
    return bool(_TOOL_FILES.match(path.rpartition("/")[2]))


def is_tool_folder(name: str) -> bool:
    """Whether a folder of this name is dependencies or build output, as a rule."""
    return bool(_TOOL_FOLDERS.match(name) or _BUILD_FOLDERS.match(name))


def is_likely_output(path: str, *, ignored: bool) -> bool:
    """By the path of an untracked file. A folder such as `tmp` says nothing: people keep their work there too."""
    *folders, name = path.split("/")
    if _TOOL_FILES.match(name) or _LOCK_FILES.match(name):
        return True
    if (top := next((at for at, each in enumerate(folders) if _TOOL_FOLDERS.match(each)), None)) is not None:
        return not is_secret_path(path) and not (_is_named_as_margin(folders[top:]) and is_left_by_a_person(name))
    if _NAMED_BY_HASH.match(name) and any(map(_CACHE_FOLDERS.match, folders)):
        return True
    if ".cache" in folders[:-1]:  # Each tool has a folder of its own there.
        return not is_secret_path(path)
    for depth, folder in enumerate(folders, 1):
        if _BUILD_FOLDERS.match(folder) or (ignored and _IGNORED_BUILD_FOLDERS.match(folder)):
            is_written = _SCRIPTS.match(name) or (_DOCUMENTS.match(name) and not _SHIPPED_DOCUMENTS.match(name))
            is_written = is_written or (folder == "out" and _RESULTS.match(name))
            is_note = is_written and depth == len(folders)
            return not (is_note or _RECORDS.match(name) or is_secret_path(path))
    return False


def _is_named_as_margin(folders: list[str]) -> bool:
    top, *below = folders
    if not below:
        return bool(_ENVIRONMENT_NAMES.match(top))
    return top.startswith(".venv") and len(below) == 1 and not _VIRTUAL_ENVIRONMENTS_OWN.match(below[0])


def is_log(path: str) -> bool:
    return bool(_LOGS.match(path.rpartition("/")[2]))


def is_usually_built(path: str) -> bool:
    """A weaker sign, for an ignored file that a build replaced or removed without being told to."""
    return bool(_BUILT.match(path.rpartition("/")[2]))


def looks_generated(content: bytes) -> bool:
    """Whether it is a compiled program, or says at its top that a tool wrote it."""
    return content.startswith(_PROGRAM_HEADERS) or _GENERATED_HEADER.search(content[:400]) is not None
