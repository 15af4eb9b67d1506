"""`python -m distvote`."""

from distvote.commands.main import main

if __name__ == "__main__":
    main()
