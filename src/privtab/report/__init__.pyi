from . import sections as sections
from .attacks import attack_table as attack_table
from .case import Case as Case
from .case import Question as Question
from .evidence import gather as gather
from .evidence import headline as headline
from .evidence import write_metrics as write_metrics
