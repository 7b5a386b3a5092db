from .errors import HemalumError as HemalumError
from .errors import InputError as InputError
from .errors import UsageError as UsageError
from .io.images.opening import open_image as open_image
from .io.settings_file import read_settings as read_settings
from .pipelines.cohort import run_cohort as run_cohort
from .pipelines.count import count as count
from .pipelines.evaluate import evaluate as evaluate
from .pipelines.jobs import count_job as count_job
from .pipelines.jobs import export as export
from .pipelines.jobs import rescore as rescore
from .pipelines.jobs import segment_job as segment_job
from .pipelines.normalize import normalize as normalize
from .pipelines.normalize import normalize_job as normalize_job
from .pipelines.segment import segment as segment
from .pipelines.train_colors import train_colors as train_colors
from .pipelines.train_nuclei import train_nuclei as train_nuclei
from .pipelines.train_tissue import train_tissue as train_tissue
from .pipelines.tune import tune as tune
from .results.count import CountResult as CountResult
from .results.opening import open_result as open_result
from .results.segment import SegmentResult as SegmentResult

__version__: str
