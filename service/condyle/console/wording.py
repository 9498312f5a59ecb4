"""The console's words for the API's values."""

KEPT_BECAUSE = {
    "diagnostic": "Good enough to read",
    "patient": "Patient cannot do more",
    "dose": "Not worth the dose",
    "model_wrong": "The verdict is wrong",
}
LABELS = {
    "normal": "No tear",
    "partial": "Partial tear",
    "complete": "Complete tear",
    "tear": "Tear",
    "other": "Other",
}
URGENCIES = {
    "urgent": "Urgent",
    "abnormal": "Abnormal",
    "undecided": "Undecided",
    "information": "Information",
    "normal": "Normal",
}
