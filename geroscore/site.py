"""The site's database, for the commands that need it."""

from contextlib import AbstractContextManager, closing

from scoring.errors import GeroscoreError
from service.database.engine import SQLITE_FILE, Database
from service.database.migrate import open_database
from service.settings import Settings, read_settings


def site_database(*, create: bool = True) -> AbstractContextManager[Database]:
    settings = read_settings(Settings)
    # A scheduled job that lacks the service's settings must not back up a new, empty site.
    if not (create or settings.database_url or (settings.home / SQLITE_FILE).exists()):
        raise GeroscoreError(
            f"There is no database in {settings.home}. "
            "Set GEROSCORE_HOME and GEROSCORE_DATABASE_URL as they are for the service."
        )
    return closing(open_database(settings))
