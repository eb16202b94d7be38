"""Folds, teachers, students, selection and the verdict."""
