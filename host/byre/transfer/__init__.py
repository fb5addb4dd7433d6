"""Between the store and files: import, export, backup."""
