from .errors import HemalumError as HemalumError
from .errors import InputError as InputError
from .errors import UsageError as UsageError
from .io.images.opening import open_image as open_image
from .io.settings_file import read_settings as read_settings
from .pipelines.evaluate import evaluate as evaluate

__version__: str
