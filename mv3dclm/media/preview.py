"""A window that shows frames as they are tracked."""

from typing import Self

import cv2
from PIL import Image

from mv3dclm.errors import SetupError
from mv3dclm.geometry.arrays import Pixels

_SCREEN_SHARE = 0.85


class Preview:
    """Use it from the main thread. Escape, Q and the close button end it."""

    def __init__(self, title: str = "mv3dclm") -> None:
        try:
            import tkinter  # Here, because many servers' Pythons lack it.

            from PIL import ImageTk
        except ImportError as error:
            raise SetupError(f"The preview needs Python's tkinter (Debian: python3-tk): {error}") from error
        try:
            self._window = tkinter.Tk()
        except tkinter.TclError as error:
            cause = str(error).partition("\n")[0]
            raise SetupError(f"The preview needs a display ({cause}). Write an overlay video instead.") from error
        self._open = True
        self._window.title(title)
        self._window.resizable(False, False)
        self._window.protocol("WM_DELETE_WINDOW", self.close)
        for key in ("<Escape>", "q", "Q"):
            self._window.bind(key, lambda _: self.close())
        self._label = tkinter.Label(self._window, borderwidth=0)
        self._label.pack()
        self._new_photo = ImageTk.PhotoImage
        self._photo: ImageTk.PhotoImage | None = None

    def show(self, pixels: Pixels) -> bool:
        """Display grey or RGB pixels, shrunk to fit the screen. False once the user has closed the window."""
        if not self._open:
            return False
        height_px, width_px = pixels.shape[:2]
        room = min(self._window.winfo_screenwidth() / width_px, self._window.winfo_screenheight() / height_px)
        scale = min(1.0, _SCREEN_SHARE * room)
        size_px = max(1, round(width_px * scale)), max(1, round(height_px * scale))
        if self._photo is None or (self._photo.width(), self._photo.height()) != size_px:
            self._photo = self._new_photo("RGB", size_px, master=self._window)
            self._label.configure(image=self._photo)
        self._photo.paste(Image.fromarray(cv2.resize(pixels, size_px)))
        self._window.update()
        return self._open

    def close(self) -> None:
        if self._open:
            self._open, self._photo = False, None
            self._window.destroy()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
