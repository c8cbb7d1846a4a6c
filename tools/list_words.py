"""Write pgtutor/text/words.txt, by which a hyphen at a line's end is told from a compound's.

    PGTUTOR_CNNDM=FOLDER python tools/list_words.py

It lists the words that CNN/DailyMail's training split has at least 30 times, except for those that
it more often writes with a hyphen, such as "longterm".
"""

from collections import Counter
from pathlib import Path

from pgtutor import text
from pgtutor.corpora import open_corpus
from pgtutor.support.files import write_text

MIN_COUNT = 30

if __name__ == "__main__":
    whole: Counter[str] = Counter()
    hyphenated: Counter[str] = Counter()
    for story in open_corpus("cnn_dailymail").stories("train"):
        tokens = text.tokenize(story.article)
        whole.update(tokens)
        places = (i for i in range(1, len(tokens) - 1) if tokens[i] == "-")
        hyphenated.update(tokens[i - 1] + tokens[i + 1] for i in places)
    common = (word for word, count in whole.items() if count >= max(MIN_COUNT, hyphenated[word]))
    words = sorted(word for word in common if word.isascii() and word.isalpha())
    write_text(Path(text.__file__).with_name("words.txt"), "\n".join(words) + "\n")
