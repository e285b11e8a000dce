from .api import BoardStream as BoardStream
from .api import Result as Result
from .api import load as load
from .api import solve as solve
from .api import solve_bands as solve_bands
from .api import solve_many as solve_many
from .api import verify as verify
from .check.scores import Scores as Scores
from .check.scores import verify_many as verify_many
from .check.verdict import Verdict as Verdict
from .core.errors import Error as Error
from .core.errors import InputError as InputError
from .core.errors import UnavailableError as UnavailableError
from .core.problem import Problem as Problem
from .formats.problems import load_problem as load_problem
from .formats.store import save as save
from .formats.store import save_problem as save_problem
from .jobs.count import count as count
from .jobs.estimate import Estimate as Estimate
from .jobs.estimate import estimate as estimate
from .jobs.listing import solutions as solutions
from .jobs.puzzles import Puzzles as Puzzles
from .jobs.puzzles import generate as generate
from .picture import show as show
from .scoring.reward import Score as Score
from .scoring.reward import score as score

__version__: str
