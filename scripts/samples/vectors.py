"""Short phrases, which are the names of emoji, with an embedding and a TF-IDF row for each."""

import unicodedata
from pathlib import Path

import numpy as np
import scipy.sparse
from model2vec import StaticModel
from sklearn.feature_extraction.text import TfidfVectorizer

MODEL = "minishlab/potion-base-8M"
CODE_POINTS = (
    range(0x1F32D, 0x1F3FB),  # food, plants, sports and buildings
    range(0x1F400, 0x1F4FE),  # animals, clothes and things
    range(0x1F600, 0x1F650),  # faces
    range(0x1F680, 0x1F6C6),  # transport
)


def write(samples: Path) -> None:
    phrases = [unicodedata.name(chr(code)).lower() for block in CODE_POINTS for code in block]
    (samples / "phrases.txt").write_text("".join(f"{phrase}\n" for phrase in phrases), encoding="utf-8")
    vectors = StaticModel.from_pretrained(MODEL).encode(phrases)
    np.save(samples / "vectors.npy", vectors.astype(np.float32))
    scipy.sparse.save_npz(samples / "tfidf.npz", TfidfVectorizer(stop_words="english").fit_transform(phrases))
