"""The parts that a word can play in a request. Each language's table gives its words for them."""

from enum import Enum, auto


class Role(Enum):
    NAME = auto()  # Quoted, or shaped like a path.
    WORD = auto()  # In no table.
    MARK = auto()  # Punctuation in no table.

    # Verbs.
    DELETE = auto()
    DROP = auto()
    DISCARD = auto()
    EMPTY = auto()
    REPLACE = auto()
    RESET = auto()
    RESTORE = auto()
    REVERT = auto()
    UNDO = auto()
    RUN = auto()
    CAN_GO = auto()  # A verb whose subject is what goes.

    # Nouns.
    FILE = auto()
    FILES = auto()
    FOLDER = auto()
    FOLDERS = auto()
    CONTENTS = auto()
    CHANGES = auto()
    BRANCH = auto()
    TAG = auto()
    STASH = auto()
    COMMIT = auto()
    DATABASE = auto()
    TABLE = auto()
    COLUMN = auto()
    ROWS = auto()
    COMMAND = auto()
    PART = auto()  # Something within a file.
    IT = auto()

    # What goes with a noun.
    THE = auto()
    THIS = auto()
    FOLLOWING = auto()
    OLD = auto()  # Describes one named thing, but picks only some of many.
    ALL = auto()
    UNTRACKED = auto()
    UNSAVED = auto()
    LAST = auto()
    OTHER = auto()
    IN = auto()
    FROM = auto()
    OF = auto()
    TO = auto()
    WITH = auto()
    OBJECT = auto()  # Marks the verb's object.
    TOPIC = auto()

    # What goes with a verb.
    POLITE = auto()  # Makes a request even of a question.
    FILLER = auto()  # Changes nothing.
    ENDING = auto()  # Makes the verb an imperative.
    DONE = auto()
    MAY = auto()
    TO_HEAD = auto()
    IS = auto()
    OBSOLETE = auto()
    NO_NEED = auto()
    TASKS = auto()  # Announces things to do.

    # What joins.
    COMMA = auto()
    COLON = auto()
    AND = auto()
    OR = auto()
    BUT = auto()
    THEN = auto()
    BECAUSE = auto()

    # What takes a request away.
    NOT = auto()
    KEEP = auto()
    TOUCH = auto()
    EXCEPT = auto()
    ONLY = auto()
    RETRACT = auto()
    CONDITION = auto()
    QUESTION = auto()
    SUBJECT = auto()
    FRAME = auto()  # What follows is told, planned or specified, and not asked.

    @property
    def letter(self) -> str:
        """A sentence is spelled with one letter a word, so that a grammar is a regular expression."""
        return chr(0x100 + self.value)
