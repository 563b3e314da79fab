import json

import pytest

import circuitcheck as cc


class Desk:
    """A folder with one circuit's file and one certificate."""

    def __init__(self, folder):
        self.file, self.certificate = folder / "circuit.json", folder / "certificate.json"

    def certify(self, function, circuit, *arguments, **options):
        """The function's result, and its certificate as JSON."""
        cc.save(circuit, self.file)
        result = function(cc.load(self.file), *arguments, certificate=self.certificate, **options)
        return result, json.loads(self.certificate.read_text())

    def verify(self, document):
        self.certificate.write_text(json.dumps(document))
        return cc.verify(self.certificate, self.file)


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)
