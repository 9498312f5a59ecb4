"""Condyle against Orthanc with the papers' networks, in one run, turn and turn about."""
