"""From text to tokens to ids, and back.

every text      tokenizer, sentences, vocabulary
pasted text     pages finds the story, layout its paragraphs, and repairs its true full stops
back to text    detokenizer for a decoder's words, written for sentences that are copied whole
"""

from pgtutor.text.detokenizer import detokenize
from pgtutor.text.sentences import article_tokens, sentences_of, split_sentences, summary_tokens
from pgtutor.text.tokenizer import tokenize
from pgtutor.text.vocabulary import END, PAD, START, UNK, ExtendedVocabulary, Vocabulary
