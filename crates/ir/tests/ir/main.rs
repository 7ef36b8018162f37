mod text;
mod uniformity;
mod verify;
