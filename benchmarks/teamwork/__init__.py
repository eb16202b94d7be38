"""The measurements of docs/results/teamwork.md."""
