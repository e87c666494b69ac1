from . import qaoa as qaoa
