mod text;
mod verify;
