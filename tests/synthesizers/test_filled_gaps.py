import numpy as np
import pandas as pd
import pytest

from privtab import PrivtabError
from privtab.synthesizers import MST


def test_a_synthesizer_alone_refuses_filled_gaps():
    pay = pd.Series(np.random.default_rng(0).integers(20_000, 90_000, 300)).reindex(range(400))
    with pytest.raises(PrivtabError, match="leave the gaps empty"):
        MST(epsilon=1).fit(pay.fillna(pay.mean()).to_frame("pay"))
