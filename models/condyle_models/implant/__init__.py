"""The maker of a stemmed shoulder implant, from a radiograph."""
