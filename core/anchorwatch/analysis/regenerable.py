"""Telling files that a tool can make again from files that hold someone's work."""

import fnmatch
import re

from anchorwatch.analysis.secrets import is_secret_path


def _any_of(patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns.split())), re.IGNORECASE)


_TOOL_FOLDERS = _any_of("""
    node_modules bower_components jspm_packages .pnpm-store .yarn .npm __pycache__ __pypackages__ site-packages .venv*
    venv .tox .nox .eggs *.egg-info *.dist-info .*cache .*caches .hypothesis htmlcov .nyc_output .next .nuxt .output
    .svelte-kit .astro .angular .turbo .vite .docusaurus .expo .serverless .terraform .gradle .m2 .dart_tool
    .stack-work dist-newstyle DerivedData Pods CMakeFiles cmake-build-* bazel-* zig-out .ipynb_checkpoints .direnv
    dist build _build target coverage playwright-report test-results storybook-static *.dSYM .cargo .rustup .nvm .pyenv
""")
# Projects keep sources under these names too, so they count only where git ignores them.
_IGNORED_TOOL_FOLDERS = _any_of("""
    out bin obj vendor deps env .env tmp .tmp temp log logs cache caches gen generated __generated__ site _site debug
    release build-* build_* .build dist-* venv* .bundle .idea .vs .history .wrangler .vercel .netlify _ Library
""")
_TOOL_FILES = _any_of("""
    *.pyc *.pyo *.o *.obj *.a *.lib *.so *.so.[0-9]* *.dylib *.dll *.exe *.class *.jar *.whl *.egg *.wasm *.d *.gcda
    *.gcno *.prof *.profraw *.log *.log.[0-9]* *.pid *.sock *.tmp *.swp *.swo *~ *.orig *.rej *.map *.min.js *.min.css
    *.tsbuildinfo *.aux *.toc *.synctex.gz *-journal *-wal *-shm *.lock *.lockb *-lock.json *-lock.yaml go.sum .DS_Store
    Thumbs.db .coverage .coverage.* coverage.* lcov.info junit*.xml .*cache nohup.out a.out CMakeCache.txt
    compile_commands.json next-env.d.ts
""")
_USUAL_OUTPUT = _any_of("""
    *.html *.css *.js *.mjs *.cjs *.d.ts *.json *.xml *.svg *.out *.bin *.gz *.tgz *.zip *.woff* *.ttf *.mo *.pb.*
    *_pb2*.py _version.py *.c *.h *.cpp *.cmake Makefile *.snap *.pdf
""")
_HAND_MADE = re.compile(r"(?:^|[/._-])(?:local|config|settings|notes?|uploads?|data|private)(?:[/._-]|$)", re.I)
_PROGRAM_HEADERS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"MZ\x90")
_GENERATED_HEADER = re.compile(
    rb"(?im)^\s*(?:#|//|/?\*|<!--|--|;).{0,80}(?:@generated|auto-?generated|generated (?:by|file|code)|code generated)"
)


def is_regenerable_folder(name: str, *, ignored: bool) -> bool:
    return bool(_TOOL_FOLDERS.match(name) or (ignored and _IGNORED_TOOL_FOLDERS.match(name)))


def is_regenerable(path: str, *, ignored: bool) -> bool:
    """Whether the path is that of a dependency, build output, a cache or a log."""
    *folders, name = path.split("/")
    return is_tool_file(name) or any(is_regenerable_folder(folder, ignored=ignored) for folder in folders)


def is_tool_file(name: str) -> bool:
    return bool(_TOOL_FILES.match(name))


def is_usual_output(path: str) -> bool:
    """A weaker sign, for an ignored file that a build replaced or removed without being told to."""
    is_output = _USUAL_OUTPUT.match(path.rpartition("/")[2])
    return bool(is_output) and not is_secret_path(path) and not _HAND_MADE.search(path)


def looks_generated(content: bytes) -> bool:
    """Whether it is a compiled program, or says at its top that a tool wrote it."""
    return content.startswith(_PROGRAM_HEADERS) or _GENERATED_HEADER.search(content[:400]) is not None
