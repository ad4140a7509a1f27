import shutil

import pytest

from arenawatch.core.errors import InputError, SourceLostError
from arenawatch.service.config import read_config
from arenawatch.service.workers.preparation import prepare
from arenawatch.sources.names import with_certificate
from arenawatch.sources.opening import open_source
from tests.commands import refusal, run
from tests.rtsp import RtspCamera, needs_rtsp
from tests.service.running import write_config
from tests.sources.scenes import assert_consecutive, needs_ffmpeg, save, take
from tests.sources.servers import make_certificate, save_hls, serving

pytestmark = [needs_ffmpeg, pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not on PATH")]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    save(folder / "a.ts", "-pix_fmt yuv420p -g 5 -bf 0")
    save_hls(folder, 1)
    for name in ("camera", "impostor", "authority"):
        make_certificate(folder / f"{name}.pem", "factory")
    signed = ["-CA", folder / "authority.pem", "-CAkey", folder / "authority.key"]
    make_certificate(folder / "signed.pem", "a", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
    make_certificate(folder / "neighbour.pem", "b", *signed, "-addext", "subjectAltName=DNS:b.example")
    return folder


def read(url, certificate=None):
    assert_consecutive(take(open_source(with_certificate(url, certificate and str(certificate))), 3))


def assert_trusted_only_when_told(url, site):
    for wrong in (None, site / "impostor.pem"):
        with pytest.raises(SourceLostError, match=r"not trusted: self.signed.*--certificate"):
            read(url, wrong)
    read(url, site / "camera.pem")
    read(url, "any")


@needs_rtsp
def test_a_self_signed_rtsps_camera(site):
    with RtspCamera(site / "a.ts", site, password="s3cret", certificate=site / "camera.pem") as camera:
        assert_trusted_only_when_told(camera.url, site)


@pytest.mark.parametrize("file", ["a.ts", "live.m3u8"])
def test_a_self_signed_https_camera(site, file):
    with serving(site, site / "camera.pem") as address:
        assert_trusted_only_when_told(f"{address}/{file}", site)


@pytest.mark.parametrize("file", ["a.ts", "live.m3u8"])
def test_an_authority_vouches_only_for_the_name_that_it_signed(site, file, monkeypatch):
    asked = []
    with serving(site, site / "neighbour.pem", asked.append) as address:
        with pytest.raises(SourceLostError, match=r"not trusted: .*mismatch"):
            read(f"{address}/{file}", site / "authority.pem")
        assert asked == []
    monkeypatch.setenv("SSL_CERT_FILE", str(site / "authority.pem"))
    with serving(site, site / "signed.pem") as address:
        read(f"{address}/{file}")


def test_the_segments_of_a_playlist_are_checked_too(site):
    asked = []
    with (
        serving(site, site / "camera.pem") as good,
        serving(site, site / "impostor.pem", asked.append) as bad,
    ):
        (site / "astray.m3u8").write_text((site / "live.m3u8").read_text().replace("live", f"{bad}/live"))
        with pytest.raises(SourceLostError):
            read(f"{good}/astray.m3u8", site / "camera.pem")
    assert asked == []


def test_a_playlist_behind_a_password(site):
    with serving(site, site / "camera.pem", login="me:p@ss") as address:
        read(address.replace("//", "//me:p@ss@") + "/live.m3u8", "any")
        with pytest.raises(SourceLostError, match="check the user name and the password"):
            read(address.replace("//", "//me:wrong@") + "/live.m3u8", "any")


def test_the_option_and_the_key(site, scene, tmp_path):
    with serving(site, site / "camera.pem") as address:
        url = f"{address}/a.ts"
        record = ["record", url, "-o", tmp_path / "a.mp4", "--duration", 0.5]
        assert "--certificate" in refusal(*record)
        run(*record, "--certificate", site / "camera.pem")
        config = write_config(site, {"a": {"source": url, "model": scene.model, "certificate": "camera.pem"}})
        assert_consecutive(take(prepare(read_config(config).cameras[0])[1], 3))
    for command in (["monitor", "--config", config, "--check"], ["track", url, "-o", tmp_path / "a.csv"]):
        assert "a.ts is not a certificate" in refusal(*command, "--certificate", site / "a.ts")
    with pytest.raises(InputError, match="is not a certificate"):
        read(url, site / "absent.pem")
