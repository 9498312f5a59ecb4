"""DICOM's messages on a socket, for the listener and for delivery."""
