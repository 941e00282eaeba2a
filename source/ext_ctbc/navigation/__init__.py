"""The environment, terms, evaluator and exporter of ``Isaac-CTBC-Tron1-Navigation``."""
