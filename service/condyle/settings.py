"""Settings: a TOML file, overridden by CONDYLE_* variables."""

import tomllib
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    Field,
    IPvAnyNetwork,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    SerializeAsAny,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import (
    BaseSettings,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from condyle.api.settings import Access
from condyle.delivery.kinds import AnyDestination
from condyle.section import AeTitle, Port, Section, ServerTls
from condyle_models.errors import CondyleError
from condyle_models.pipeline import Options
from condyle_models.registry import PIPELINES

Days = Annotated[int, Field(ge=1, le=36500)]


class Sender(Section):
    """A modality that may send: its AE title, its address or network, or both."""

    ae_title: AeTitle | None = None
    address: IPvAnyNetwork | None = None

    @model_validator(mode="after")
    def _names_someone(self) -> Self:
        if self.ae_title is None and self.address is None:
            raise ValueError("a sender needs an ae_title, an address or both")
        return self

    def matches(self, ae_title: str, address: str) -> bool:
        return self.ae_title in (None, ae_title) and (
            self.address is None or ip_address(address) in self.address
        )


class Dicom(Section):
    ae_title: AeTitle = "CONDYLE"
    host: str = "127.0.0.1"
    port: Port = 11112
    senders: tuple[Sender, ...] = ()
    tls: ServerTls | None = None

    @model_validator(mode="after")
    def _known_senders_only(self) -> Self:
        if self.host not in ("127.0.0.1", "::1", "localhost") and not self.senders:
            raise ValueError(f"listening on {self.host} needs a list of [[dicom.senders]]")
        return self

    def allows(self, ae_title: str, address: str) -> bool:
        return not self.senders or any(s.matches(ae_title, address) for s in self.senders)


class Http(Section):
    host: str = "127.0.0.1"
    port: Port = 8000
    tls: ServerTls | None = None

    @property
    def url(self) -> str:
        return f"{'https' if self.tls else 'http'}://{self.host}:{self.port}"


class WorkerHttp(Http):
    """Where `condyle worker` answers monitoring."""

    port: Port = 8001


class Retention(Section):
    """Days since a study's last image. Its records are what recognises an image sent again."""

    images_days: Days = 30
    records_days: Days | None = None

    @model_validator(mode="after")
    def _records_outlast_images(self) -> Self:
        if self.records_days and self.records_days < self.images_days:
            raise ValueError("records_days is less than images_days")
        return self


class Limits(Section):
    object_mb: PositiveInt = 1024
    associations: PositiveInt = 200
    idle_s: PositiveFloat = 120
    min_free_mb: PositiveInt = 512


class Analysis(Section):
    """When and where jobs run.

    Attributes:
        quiet_s: How long an MR study that does not look whole must be silent to be analysed.
        fresh_days: Older studies raise no room alert and no HL7 message.
        attempts: How often a job may be started before it fails for good.
        timeout_s: How long an attempt may take: the job's lease.
    """

    device: Literal["cpu", "cuda"] = "cpu"
    threads: PositiveInt | None = None
    radiograph_workers: PositiveInt = 1
    mr_workers: PositiveInt = 1
    quiet_s: PositiveFloat = 5
    fresh_days: PositiveInt = 2
    attempts: PositiveInt = 3
    timeout_s: PositiveFloat = 120


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="CONDYLE_", env_nested_delimiter="__", frozen=True)

    data_dir: Path = Path("condyle-data")
    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    test_mode: bool = False
    dicom: Dicom = Dicom()
    http: Http = Http()
    worker: WorkerHttp = WorkerHttp()
    access: Access = Access()
    limits: Limits = Limits()
    retention: Retention = Retention()
    analysis: Analysis = Analysis()
    pipelines: dict[str, SerializeAsAny[Options]] = Field(default_factory=dict)
    destinations: tuple[AnyDestination, ...] = ()

    @field_validator("pipelines", mode="before")
    @classmethod
    def _each_pipeline_reads_its_own(cls, tables: Any) -> Any:
        if not isinstance(tables, dict):
            return tables
        if unknown := set(tables) - set(PIPELINES):
            raise ValueError(f"{', '.join(unknown)} is not one of {', '.join(PIPELINES)}")
        return {name: PIPELINES[name].options.model_validate(tables[name]) for name in tables}

    @model_validator(mode="after")
    def _destinations_differ(self) -> Self:
        if len({destination.name for destination in self.destinations}) < len(self.destinations):
            raise ValueError("two destinations have the same name")
        return self

    @model_validator(mode="after")
    def _scaled_form_is_whole(self) -> Self:
        if self.broker_url:
            if not self.broker_url.get_secret_value().startswith(("redis://", "rediss://")):
                raise ValueError("broker_url must be a redis:// or rediss:// URL")
            if not (self.database_url or SecretStr("")).get_secret_value().startswith("postgresql"):
                raise ValueError("broker_url needs a postgresql:// database_url")
        return self

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings

    @classmethod
    def given(cls, **values: Any) -> Self:
        """From these values alone, whatever the environment says."""
        settings = cls.__new__(cls)
        BaseModel.__init__(settings, **values)
        return settings

    @classmethod
    def load(cls, file: Path | None) -> "Settings":
        """Read the settings. A relative `data_dir` in the file is relative to the file."""
        try:
            values = tomllib.loads(file.read_text(encoding="utf-8-sig")) if file else {}
            if file and isinstance(folder := values.get("data_dir", "condyle-data"), str):
                values["data_dir"] = file.absolute().parent / Path(folder).expanduser()
            return cls(**values)
        except ValidationError as error:
            problems = (
                f"\n  {'.'.join(map(str, problem['loc'])) or 'settings'}: {problem['msg']}"
                for problem in error.errors()
            )
            raise CondyleError(f"the settings are not valid:{''.join(problems)}") from error
        except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError, SettingsError) as error:
            raise CondyleError(f"cannot read {file or 'the settings'}: {error}") from error
