"""From text to tokens to ids, and back."""

from pgtutor.text.detokenizer import detokenize
from pgtutor.text.sentences import article_tokens, sentences_of, split_sentences, summary_tokens
from pgtutor.text.tokenizer import tokenize
from pgtutor.text.vocabulary import END, PAD, START, UNK, ExtendedVocabulary, Vocabulary
